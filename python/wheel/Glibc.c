// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Stands in for what glibc 2.34 lacks, or has only in an older version.

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

uint32_t arc4random(void) {
  uint32_t number = 0;
  if (getentropy(&number, sizeof number))
    abort();
  return number;
}

double hypot(double x, double y) { return (double)hypotl(x, y); }
