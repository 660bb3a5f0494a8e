# Copies the PTX file FROM to TO, marked with the version of CUDA 12.0. A driver refuses any later version than its
# own, though the kernels use nothing newer. The test driver.cuda-ptx assembles the result.
file(READ ${FROM} text)
string(REGEX REPLACE "\n\\.version [0-9.]+" "\n.version 8.0" text "${text}")
file(WRITE ${TO} "${text}")
