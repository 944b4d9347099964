// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Starts a tool whose code is in the wheel's one library.

int TOOL_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return TOOL_MAIN(argc, argv); }
