# SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
# In a mount namespace of its own: hides the LLVM in the folder $1, every system library of
# LLVM, MLIR or OpenMP, and the CUDA Toolkit. Then runs the other arguments.
set -e
for library in $(/sbin/ldconfig -p | grep -Eo '/.*/lib(LLVM|MLIR|[gi]?omp)[^/]*$'); do
  mount --bind /dev/null "$library"
done
for folder in "$1" /usr/local/cuda; do
  [ ! -d "$folder" ] || mount -t tmpfs none "$folder"
done
shift
exec "$@"
