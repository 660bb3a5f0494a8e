/* Runs the software driver's scenarios through the real loader. An argument picks some by a wildcard. */
#include "rig.h"

#include <stdlib.h>

int main(int argument_count, char **arguments)
{
    setenv("ZE_ENABLE_ALT_DRIVERS", DRIVER_PATH, 1);
    setenv("ZE_ENABLE_VALIDATION_LAYER", "1", 1);
    setenv("ZE_ENABLE_PARAMETER_VALIDATION", "1", 1);
    const scenario *topics[] = {hardware,     transfers,     ordering,      command_misuse,
                                event_misuse, memory_misuse, object_misuse, image_use,
                                image_misuse, known_faults,  paging,        NULL};
    scenario_suite suite = {"software Level Zero driver", "MEMQUAY_ZE_PROFILE", rig_start, topics};
    return run_scenarios(&suite, argument_count > 1 ? arguments[1] : NULL);
}
