#include "device.h"

MQY_DEFINE_ADAPTER("cuda", cuda_attach)
