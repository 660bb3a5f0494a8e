#include "device.h"

MQY_DEFINE_ADAPTER("level_zero", level_zero_attach)
