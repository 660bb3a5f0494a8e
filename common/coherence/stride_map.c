/* Reading a stride map, and the changes that need no memory. */
#include "coherence/stride_columns.h"

range_entry columns_stretch(const stride_columns *columns, uint64_t begin, uint64_t end)
{
    range_entry column = range_map_stretch(&columns->values, begin % columns->pitch, columns->pitch);
    uint64_t width = column.end - column.begin;
    if (column.end == columns->pitch) {
        range_entry wrapped = range_map_stretch(&columns->values, 0, column.begin);
        width += wrapped.value == column.value ? wrapped.end : 0;
    }
    return (range_entry){begin, width == columns->pitch ? end : min_u64(end, begin + width), column.value};
}

uint64_t columns_common_pitch(const stride_columns *columns, uint64_t pitch)
{
    uint64_t divisor = pitch;
    for (uint64_t rest = columns->pitch; rest > 0;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    uint64_t multiple;
    return __builtin_mul_overflow(pitch / divisor, columns->pitch, &multiple) ? UINT64_MAX : multiple;
}

static range_entry short_stretch(const stride_map *map, uint64_t begin, uint64_t end)
{
    range_entry piece = range_map_stretch(&map->runs, begin, end);
    const stride_columns *columns = columns_of(piece.value);
    return columns ? columns_stretch(columns, begin, piece.end) : piece;
}

range_entry stride_map_stretch(const stride_map *map, uint64_t begin, uint64_t end)
{
    if (stride_map_is_linear(map))
        return range_map_stretch(&map->runs, begin, end);
    range_entry stretch = short_stretch(map, begin, end);
    while (stretch.end < end) {
        range_entry next = short_stretch(map, stretch.end, end);
        if (next.value != stretch.value)
            break;
        stretch.end = next.end;
    }
    return stretch;
}

bool stride_map_next_piece(const stride_map *map, const footprint *bytes, uint64_t at, uint64_t end,
                           range_entry *piece)
{
    range_entry run;
    if (!footprint_next(bytes, at, &run))
        return false;
    *piece = range_map_stretch(&map->runs, at, end);
    if (piece->end > run.begin)
        return true;
    /* Any number of entries may lie between two rows. */
    if (!range_map_find(&map->runs, run.begin, run.begin + 1, piece))
        *piece = range_map_stretch(&map->runs, run.begin, end);
    piece->end = min_u64(piece->end, end);
    return true;
}

static mqy_result visit_clipped(const footprint *plane, range_entry piece, stride_visitor *visit,
                                void *argument)
{
    footprint parts[3];
    size_t count = footprint_clip(plane, piece.begin, piece.end, parts);
    for (size_t i = 0; i < count; i++)
        TRY(visit(argument, &parts[i], piece.value));
    return MQY_OK;
}

/* Each stretch in the first period of the piece is the top row of a part. */
static mqy_result visit_columns(const footprint *plane, range_entry piece, stride_visitor *visit,
                                void *argument)
{
    const stride_columns *columns = columns_of(piece.value);
    uint64_t period = columns_common_pitch(columns, plane->width ? plane->pitches.row : 1);
    uint64_t period_end = piece.begin + min_u64(period, piece.end - piece.begin);
    for (range_entry top = {.end = piece.begin};
         top.end < period_end && footprint_next(plane, top.end, &top) && top.begin < period_end;) {
        top = columns_stretch(columns, top.begin, min_u64(top.end, period_end));
        uint64_t height = divide_up(piece.end - top.begin, period);
        footprint column = footprint_of_rows(top.begin, top.end - top.begin, height, period);
        TRY(visit_clipped(&column, (range_entry){top.begin, piece.end, top.value}, visit, argument));
    }
    return MQY_OK;
}

static mqy_result visit_run(const stride_map *map, const footprint *run, stride_visitor *visit,
                            void *argument)
{
    range_cursor cursor = {.map = &map->runs};
    for (range_entry piece = {.end = run->begin}; piece.end < run->end;) {
        piece = range_cursor_stretch(&cursor, piece.end, run->end);
        footprint part = footprint_linear(piece.begin, piece.end);
        TRY(range_value_is_tagged(piece.value) ? visit_columns(run, piece, visit, argument)
                                               : visit(argument, &part, piece.value));
    }
    return MQY_OK;
}

static mqy_result visit_list(const stride_map *map, const footprint *bytes, bool joins_runs,
                             stride_visitor *visit, void *argument)
{
    const run_list *list = bytes->list;
    range_cursor cursor = {.map = &map->runs};
    uint64_t at = 0;
    for (size_t i = 0; i < list->count; i += list->runs[i].end == at) {
        range_entry piece = range_cursor_stretch(&cursor, max_u64(at, list->runs[i].begin), bytes->end);
        bool is_plain = !range_value_is_tagged(piece.value);
        if (joins_runs && is_plain && list->runs[i].end < piece.end) {
            i = run_list_seek(list, i, piece.end - 1);
            i -= list->runs[i].begin >= piece.end;
        }
        at = piece.end = min_u64(piece.end, list->runs[i].end);
        footprint part = footprint_linear(piece.begin, piece.end);
        TRY(is_plain ? visit(argument, &part, piece.value) : visit_columns(&part, piece, visit, argument));
    }
    return MQY_OK;
}

mqy_result stride_map_visit_values(const stride_map *map, const footprint *bytes, stride_visitor *visit,
                                   void *argument)
{
    return bytes->list ? visit_list(map, bytes, true, visit, argument)
                       : stride_map_visit(map, bytes, visit, argument);
}

mqy_result stride_map_visit(const stride_map *map, const footprint *bytes, stride_visitor *visit,
                            void *argument)
{
    if (!bytes->width && stride_map_is_empty(map))
        return bytes->begin < bytes->end ? visit(argument, bytes, 0) : MQY_OK;
    if (!bytes->width)
        return visit_run(map, bytes, visit, argument);
    if (bytes->list)
        return visit_list(map, bytes, false, visit, argument);
    for (uint64_t i = 0, count = footprint_planes(bytes); i < count; i++) {
        footprint plane = footprint_plane(bytes, i);
        for (range_entry piece = {.end = plane.begin};
             stride_map_next_piece(map, &plane, piece.end, plane.end, &piece);)
            TRY((range_value_is_tagged(piece.value) ? visit_columns : visit_clipped)(&plane, piece, visit,
                                                                                     argument));
    }
    return MQY_OK;
}

static mqy_result stop_at_other_value(void *wanted, const footprint *part, uint64_t value)
{
    (void)part;
    return value == *(const uint64_t *)wanted ? MQY_OK : MQY_ERROR_NOT_FOUND;
}

bool stride_map_all_are(const stride_map *map, const footprint *bytes, uint64_t value)
{
    range_entry first = range_map_stretch(&map->runs, bytes->begin, bytes->end);
    if (first.end == bytes->end && !range_value_is_tagged(first.value))
        return first.value == value || bytes->begin == bytes->end;
    return stride_map_visit_values(map, bytes, stop_at_other_value, &value) == MQY_OK;
}

void stride_map_flatten(stride_map *map, range_entry entry)
{
    const stride_columns *columns = columns_of(entry.value);
    if (!columns)
        return;
    range_entry first = columns_stretch(columns, entry.begin, entry.end);
    if (first.end == entry.end)
        range_map_assign(&map->runs, entry.begin, entry.end, first.value);
}

/* The bytes that an entry has in one range of its columns. */
typedef struct column_bytes {
    footprint parts[3];
    size_t count;
} column_bytes;

static column_bytes bytes_in_column(range_entry entry, range_entry column)
{
    uint64_t pitch = columns_of(entry.value)->pitch;
    uint64_t top = entry.begin - entry.begin % pitch;
    footprint rows = footprint_of_rows(top + column.begin, column.end - column.begin,
                                       divide_up(entry.end - top, pitch), pitch);
    column_bytes found;
    found.count = footprint_clip(&rows, entry.begin, entry.end, found.parts);
    return found;
}

static bool column_overlaps(const column_bytes *column, const footprint *bytes)
{
    for (size_t i = 0; i < column->count; i++) {
        if (footprints_overlap(&column->parts[i], bytes))
            return true;
    }
    return false;
}

/* The next range of columns, from at onwards, among those that the bytes can lie in. */
static bool next_candidate(const stride_columns *columns, const footprint *bytes, uint64_t at,
                           range_entry *column)
{
    uint64_t pitch = columns->pitch;
    uint64_t width = bytes->end - bytes->begin;
    if (bytes->width && !bytes->list && bytes->pitches.slice % pitch == 0)
        width = bytes->width + (bytes->pitches.row % pitch ? (bytes->height - 1) * bytes->pitches.row : 0);
    uint64_t first = bytes->begin % pitch;
    uint64_t end = first + min_u64(width, pitch);
    return (end > pitch && range_map_find(&columns->values, at, end - pitch, column)) ||
           range_map_find(&columns->values, max_u64(at, first), end, column);
}

static bool is_all_unwanted(range_entry entry, range_filter *is_unwanted)
{
    const stride_columns *columns = columns_of(entry.value);
    footprint all = footprint_linear(entry.begin, entry.end);
    for (range_entry column = {0}; next_candidate(columns, &all, column.end, &column);) {
        column_bytes held = bytes_in_column(entry, column);
        if (held.count > 0 && !is_unwanted(column.value, held.parts[held.count - 1].end))
            return false;
    }
    return true;
}

/* Columns that another entry shares can go only with the whole entry. */
static size_t erase_columns_if(stride_map *map, range_entry entry, const footprint *bytes,
                               range_filter *is_unwanted)
{
    stride_columns *columns = columns_of(entry.value);
    bool is_shared = columns->references > 1;
    if (is_shared && is_all_unwanted(entry, is_unwanted)) {
        range_map_assign(&map->runs, entry.begin, entry.end, 0);
        return 0;
    }
    size_t left = 0;
    for (range_entry column = {0}; next_candidate(columns, bytes, column.end, &column);) {
        column_bytes held = bytes_in_column(entry, column);
        if (!column_overlaps(&held, bytes))
            continue;
        if (!is_shared && is_unwanted(column.value, held.parts[held.count - 1].end))
            range_map_assign(&columns->values, column.begin, column.end, 0);
        else
            left++;
    }
    stride_map_flatten(map, entry);
    return left;
}

static bool spans_all_entries(const footprint *run, const range_map *map)
{
    range_entry outside;
    return !range_map_find(map, 0, run->begin, &outside) &&
           !range_map_find(map, run->end, UINT64_MAX, &outside);
}

size_t stride_map_erase_if(stride_map *map, const footprint *bytes, range_filter *is_unwanted)
{
    if (map->runs.height > 0 && !bytes->width && stride_map_is_linear(map) &&
        spans_all_entries(bytes, &map->runs)) {
        range_map_erase_if(&map->runs, is_unwanted);
        return map->runs.count;
    }
    size_t left = 0;
    for (range_entry entry = {0}; footprint_find(bytes, &map->runs, entry.end, &entry);) {
        if (range_value_is_tagged(entry.value))
            left += erase_columns_if(map, entry, bytes, is_unwanted);
        else if (is_unwanted(entry.value, entry.end))
            range_map_assign(&map->runs, entry.begin, entry.end, 0);
        else
            left++;
    }
    return left;
}
