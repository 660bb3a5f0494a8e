/* Runs the stand-in's scenarios. An argument picks some by a wildcard. */
#include "rig.h"

int main(int argument_count, char **arguments)
{
    const scenario *topics[] = {arrays, behaviour, kernels, misuse, reservations, NULL};
    scenario_suite suite = {"stand-in libcuda", "MEMQUAY_CUDA_PROFILE", rig_start, topics};
    return run_scenarios(&suite, argument_count > 1 ? arguments[1] : NULL);
}
