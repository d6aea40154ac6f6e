/* Hides AVX-512, VNNI and AMX from the process that preloads this, so that its libraries take their AVX2 paths.
 * It needs Linux and a CPU with the `cpuid_fault` flag, on which the CPUID instruction can be made to trap. */
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

/* These are the bits of those features in leaf 7. */
static const unsigned WIDE_EBX = 0xdc230000, WIDE_ECX = 0x00005842, WIDE_EDX = 0x03c0010c, WIDE_EAX_OF_SUBLEAF_1 = 0x30;

static long allow_cpuid(int is_allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, is_allowed); }

static void answer(int number, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
  if (instruction[0] != 0x0f || instruction[1] != 0xa2) { /* This is a real fault. */
    signal(SIGSEGV, SIG_DFL);
    return;
  }
  unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  if (leaf == 7 && subleaf == 0) b &= ~WIDE_EBX, c &= ~WIDE_ECX, d &= ~WIDE_EDX;
  if (leaf == 7 && subleaf == 1) a &= ~WIDE_EAX_OF_SUBLEAF_1, d = 0;
  registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

__attribute__((constructor)) static void trap_cpuid(void) {
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
  if (allow_cpuid(0) != 0) {
    perror("This CPU cannot hide its features");
    exit(1);
  }
}
