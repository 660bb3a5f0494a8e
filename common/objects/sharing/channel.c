#include "objects/sharing/channel.h"

#include "base/latch.h"
#include "base/process.h"

#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* Older C libraries lack it. */
#ifndef SCM_PIDFD
#define SCM_PIDFD 4
#endif

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS (1000 * MILLISECOND_NS)
/* For the rest of a record. It is written at once, so only a relay could split it. */
#define RECORD_PATIENCE_NS SECOND_NS
/* For the user's other sockets to deliver their descriptors. */
#define FLIGHT_PATIENCE_NS (10 * SECOND_NS)

enum {
    MOST_ATTACHED = 253,   /* the kernel's SCM_MAX_FD */
    ROOM_FOR_NOISE = 4096, /* credentials and labels that the caller has asked the socket for */
};

typedef union control_space {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(MOST_ATTACHED * sizeof(int)) + ROOM_FOR_NOISE];
} control_space;

void descriptor_set_close(descriptor_set *self)
{
    for (size_t i = 0; i < self->count; i++)
        close(self->items[i]);
    *self = (descriptor_set){0};
}

/* ---- Opening ---- */

static int option_of(int socket, int name)
{
    int value = -1;
    return getsockopt(socket, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) == 0 ? value : -1;
}

static uint64_t timeout_of(int socket, channel_direction direction)
{
    struct timeval time = {0};
    getsockopt(socket, SOL_SOCKET, direction == CHANNEL_SENDS ? SO_SNDTIMEO : SO_RCVTIMEO, &time,
               &(socklen_t){sizeof time});
    return min_u64((uint64_t)time.tv_sec, INT_MAX) * SECOND_NS + (uint64_t)time.tv_usec * 1000;
}

/* Or NULL. */
static const char *find_flaw(int socket, struct stat *status)
{
    struct sockaddr_storage peer;
    if (socket < 0 || fstat(socket, status) != 0)
        return "is not open";
    if (option_of(socket, SO_DOMAIN) != AF_UNIX)
        return S_ISSOCK(status->st_mode) ? "is a socket of another family" : "is no socket";
    if (option_of(socket, SO_TYPE) == SOCK_DGRAM)
        return "is a datagram socket";
    bool has_peer = getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
    return has_peer ? NULL : "is not connected";
}

mqy_result channel_open(channel *self, const char *what, int socket, channel_direction direction)
{
    struct stat status;
    const char *flaw = find_flaw(socket, &status);
    if (flaw)
        return FAIL(
            MQY_ERROR_INVALID_ARGUMENT,
            "%s: descriptor %d %s; give a connected Unix socket of type SOCK_STREAM or SOCK_SEQPACKET", what,
            socket, flaw);
    *self = (channel){what,
                      socket,
                      direction,
                      option_of(socket, SO_TYPE) == SOCK_SEQPACKET,
                      timeout_of(socket, direction),
                      .inode = status.st_ino};
    return MQY_OK;
}

/* ---- Turns ---- */

static struct {
    latch lock;
    condition has_ended;
    channel *first;
} turns;

static bool is_taken(const channel *wanted)
{
    const channel *each = turns.first;
    while (each && (each->inode != wanted->inode || each->direction != wanted->direction))
        each = each->next;
    return each != NULL;
}

void channel_begin_turn(channel *self)
{
    latch_lock(&turns.lock);
    while (is_taken(self))
        condition_wait(&turns.has_ended, &turns.lock, NO_DEADLINE);
    self->next = turns.first;
    turns.first = self;
    latch_unlock(&turns.lock);
}

void channel_end_turn(channel *self)
{
    latch_lock(&turns.lock);
    channel **link = &turns.first;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    condition_broadcast(&turns.has_ended);
    latch_unlock(&turns.lock);
}

/* ---- Waiting ---- */

static uint64_t deadline_after(uint64_t timeout_ns)
{
    return timeout_ns > 0 ? process_now_ns() + timeout_ns : NO_DEADLINE;
}

/* It may end early. MQY_NOT_READY once the deadline has passed. */
static mqy_result await_socket(const channel *self, uint64_t deadline_ns)
{
    uint64_t now_ns = process_now_ns();
    if (now_ns >= deadline_ns)
        return MQY_NOT_READY;
    struct pollfd wanted = {self->socket, .events = self->direction == CHANNEL_SENDS ? POLLOUT : POLLIN};
    int milliseconds = (int)min_u64(divide_up(deadline_ns - now_ns, MILLISECOND_NS), INT_MAX);
    return poll(&wanted, 1, milliseconds) >= 0 || errno == EINTR
               ? MQY_OK
               : fail_errno(self->what, "wait for the socket");
}

static mqy_result fail_timeout(const channel *self)
{
    return FAIL(MQY_ERROR_IO, "%s: the socket has timed out, after the %" PRIu64 " ms of its %s", self->what,
                self->timeout_ns / MILLISECOND_NS,
                self->direction == CHANNEL_SENDS ? "SO_SNDTIMEO" : "SO_RCVTIMEO");
}

/* The kernel lets a user have only as many descriptors in sockets as the sender may have open, and gives no
 * sign when some have been delivered. While our own peer has some to read, this is as a full socket. */
static mqy_result await_deliveries(const channel *self, uint64_t deadline_ns, backoff *wait,
                                   backoff *for_others)
{
    int unread = 0;
    if (ioctl(self->socket, SIOCOUTQ, &unread) == 0 && unread > 0)
        *for_others = (backoff){0};
    if (backoff_elapsed(for_others) > FLIGHT_PATIENCE_NS)
        return FAIL(
            MQY_ERROR_IO,
            "%s: this user's other sockets hold more unread descriptors than the kernel allows. Let their "
            "receivers read, or raise the limit with ulimit -n",
            self->what);
    backoff_pause(wait);
    return process_now_ns() < deadline_ns ? MQY_OK : MQY_NOT_READY;
}

/* ---- Sending ---- */

static ssize_t try_to_send(const channel *self, const void *bytes, size_t size, const int *descriptors,
                           size_t count)
{
    control_space control;
    struct msghdr header = {.msg_iov = &(struct iovec){(void *)bytes, size}, .msg_iovlen = 1};
    if (count > 0) {
        header.msg_controllen = CMSG_SPACE(count * sizeof(int));
        header.msg_control = memset(&control, 0, header.msg_controllen);
        control.alignment = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(control.bytes + CMSG_LEN(0), descriptors, count * sizeof(int));
    }
    return sendmsg(self->socket, &header, MSG_DONTWAIT | MSG_NOSIGNAL);
}

mqy_result channel_send(const channel *self, const void *bytes, size_t size, const descriptor_set *attached)
{
    uint64_t deadline_ns = deadline_after(self->timeout_ns);
    backoff wait = {0};
    backoff for_others = {0};
    mqy_result result = MQY_OK;
    for (size_t done = 0; done < size && result == MQY_OK;) {
        ssize_t sent = try_to_send(self, (const char *)bytes + done, size - done, attached->items,
                                   done == 0 ? attached->count : 0);
        if (sent >= 0)
            done += (size_t)sent;
        else if (errno == EAGAIN)
            result = await_socket(self, deadline_ns);
        else if (errno == ETOOMANYREFS)
            result = await_deliveries(self, deadline_ns, &wait, &for_others);
        else if (errno == EPIPE || errno == ECONNRESET)
            result = FAIL(MQY_ERROR_IO, "%s: the peer has closed the socket", self->what);
        else if (errno != EINTR)
            result = fail_errno(self->what, "write to the socket");
    }
    return result == MQY_NOT_READY ? fail_timeout(self) : result;
}

/* ---- Receiving ---- */

static void collect(const struct cmsghdr *part, descriptor_set *into)
{
    if (part->cmsg_level != SOL_SOCKET || (part->cmsg_type != SCM_RIGHTS && part->cmsg_type != SCM_PIDFD))
        return;
    for (size_t at = CMSG_LEN(0); at + sizeof(int) <= part->cmsg_len; at += sizeof(int)) {
        int descriptor;
        memcpy(&descriptor, (const char *)part + at, sizeof descriptor);
        if (part->cmsg_type == SCM_RIGHTS && into->count < COUNT_OF(into->items)) {
            into->items[into->count++] = descriptor;
        } else if (descriptor >= 0) {
            close(descriptor);
            into->surplus += part->cmsg_type == SCM_RIGHTS;
        }
    }
}

static ssize_t try_to_receive(const channel *self, void *bytes, size_t size, descriptor_set *attached)
{
    control_space control;
    struct msghdr header = {.msg_iov = &(struct iovec){bytes, size},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t got = recvmsg(self->socket, &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got < 0)
        return got;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(&header); part; part = CMSG_NXTHDR(&header, part))
        collect(part, attached);
    attached->lacks_some |= (header.msg_flags & MSG_CTRUNC) != 0;
    return got + (self->has_packets && (header.msg_flags & MSG_TRUNC));
}

/* A peer that dies with bytes unread gives ECONNRESET once, which may come before the packets that it has
 * sent. */
mqy_result channel_receive(const channel *self, void *bytes, size_t size, bool are_due_at_once, size_t *got,
                           descriptor_set *attached)
{
    uint64_t deadline_ns = deadline_after(are_due_at_once ? RECORD_PATIENCE_NS : self->timeout_ns);
    mqy_result result = MQY_OK;
    while (result == MQY_OK) {
        ssize_t count = try_to_receive(self, bytes, size, attached);
        if (count >= 0) {
            *got = (size_t)count;
            return count > 0 ? MQY_OK : MQY_ERROR_END_OF_FILE;
        }
        if (errno == EAGAIN)
            result = await_socket(self, deadline_ns);
        else if (errno != EINTR && errno != ECONNRESET)
            result = fail_errno(self->what, "read from the socket");
    }
    if (result != MQY_NOT_READY)
        return result;
    return are_due_at_once ? MQY_ERROR_END_OF_FILE : fail_timeout(self);
}
