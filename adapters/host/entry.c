#include "host.h"

MQY_DEFINE_ADAPTER("host", host_attach)
