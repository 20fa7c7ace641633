// Included in every source of the wheel, which is built on Debian 12 but also
// runs with glibc 2.34 and GCC 11's libstdc++. These are the functions that got
// a new version since then; auditwheel refuses the wheel if one is missing
// here.

#ifndef TENSORWELL_SCRIPTS_WHEEL_SYMBOL_VERSIONS_H_
#define TENSORWELL_SCRIPTS_WHEEL_SYMBOL_VERSIONS_H_

#ifdef __x86_64__
__asm__(".symver hypot, hypot@GLIBC_2.2.5");
#else
__asm__(".symver hypot, hypot@GLIBC_2.17");
#endif
// std::condition_variable::wait
__asm__(
    ".symver _ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE,"
    "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE@GLIBCXX_3.4.11");

#endif  // TENSORWELL_SCRIPTS_WHEEL_SYMBOL_VERSIONS_H_
