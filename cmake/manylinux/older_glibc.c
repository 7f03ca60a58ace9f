// Debian's libstdc++.a reads this flag of glibc 2.32 to spare atomic operations. Zero is safe.
__attribute__((visibility("hidden"))) char __libc_single_threaded = 0;
