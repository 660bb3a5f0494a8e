/* A model's folder in a Hugging Face cache, "models--ORG--NAME". Each revision is a folder in snapshots/ of
 * links into blobs/, and refs/main holds the name of the default one. */
#include "base/text.h"
#include "checkpoint/impostor.h"
#include "checkpoint/layout.h"

#include <unistd.h>

static mqy_result follow_reference(const char *reference, const char *snapshots, char snapshot[PATH_MAX])
{
    opened_file file;
    TRY(impostor_open(reference, &file));
    TRY(impostor_close(reference, &file, MQY_OK));
    const char *revision = text_trim(file.start, " \t\r\n");
    if (!name_is_inside_folder(revision))
        return FAIL(MQY_ERROR_FORMAT, "%s: does not name a revision; name one of the folders in %s",
                    reference, snapshots);
    TRY(path_join(snapshot, snapshots, revision));
    if (!path_is_folder(snapshot))
        return FAIL(MQY_ERROR_NOT_FOUND, "%s: names the revision %s, which is not in %s", reference, revision,
                    snapshots);
    return MQY_OK;
}

/* A download by commit or by tag leaves no refs/main. */
static mqy_result take_only_snapshot(const char *snapshots, char snapshot[PATH_MAX])
{
    listing revisions;
    TRY(listing_read(snapshots, &revisions));
    mqy_result result;
    if (revisions.count == 1)
        result = path_join(snapshot, snapshots, revisions.entries[0]->d_name);
    else if (revisions.count == 0)
        result = FAIL(MQY_ERROR_NOT_FOUND, "%s: holds no revision", snapshots);
    else
        result =
            FAIL(MQY_ERROR_FORMAT, "%s: has both %s and %s, and there is no refs/main; name the one to load",
                 snapshots, revisions.entries[0]->d_name, revisions.entries[1]->d_name);
    listing_free(&revisions);
    return result;
}

mqy_result hub_cache_find_snapshot(const char *folder, char snapshot[PATH_MAX])
{
    char snapshots[PATH_MAX];
    char reference[PATH_MAX];
    TRY(path_join(snapshots, folder, "snapshots"));
    TRY(path_join(reference, folder, "refs/main"));
    if (access(reference, F_OK) != 0 && errno == ENOENT)
        return take_only_snapshot(snapshots, snapshot);
    return follow_reference(reference, snapshots, snapshot);
}

void hub_cache_note_downloads(const char *folder)
{
    char path[PATH_MAX];
    listing blobs;
    if (path_join(path, folder, "blobs") != MQY_OK || !path_is_folder(path) ||
        listing_read(path, &blobs) != MQY_OK)
        return;
    const char *partial = listing_find(&blobs, "*.incomplete");
    if (partial)
        mqy_set_last_error("%s (a download has not finished: there is blobs/%s)", mqy_last_error(), partial);
    listing_free(&blobs);
}
