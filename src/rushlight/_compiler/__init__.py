"""Traces Python into a small typed IR, emits LLVM, and caches the machine code. It knows no tensor."""
