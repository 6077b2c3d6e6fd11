/* A qemu plugin that counts the instructions executed in each block of an aarch64 program.
 *
 * At each getsid(2), which the program calls as a mark, and at its exit, the plugin writes a line
 * "ADDRESS INSTRUCTIONS" for every block that has run since the last mark, and then an empty line.
 * Its one argument is out=FILE.
 */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* qemu's packages leave out qemu-plugin.h. This much of it is the same from 9.0 to 10.2. */
int qemu_plugin_version = 2;
struct tb;
typedef void on_syscall(uint64_t, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t, uint64_t);
uint64_t qemu_plugin_tb_vaddr(const struct tb *);
size_t qemu_plugin_tb_n_insns(const struct tb *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct tb *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct tb *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t, on_syscall *);
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);

enum { GETSID = 156, NO_REGISTERS = 0 };

struct block {
    uint64_t address, length;
    _Atomic uint64_t runs;
    struct block *next;
};

static struct block *_Atomic blocks;
static FILE *out;

static void executed(unsigned cpu, void *block) { ((struct block *)block)->runs++; }

static void translated(uint64_t id, struct tb *tb) {
    struct block *block = calloc(1, sizeof *block);
    if (!block) abort();
    block->address = qemu_plugin_tb_vaddr(tb);
    block->length = qemu_plugin_tb_n_insns(tb);
    while (!atomic_compare_exchange_weak(&blocks, &block->next, block)) {}
    qemu_plugin_register_vcpu_tb_exec_cb(tb, executed, NO_REGISTERS, block);
}

static void mark(uint64_t id, void *unused) {
    for (struct block *block = blocks; block; block = block->next) {
        uint64_t runs = atomic_exchange(&block->runs, 0);
        if (runs) fprintf(out, "%" PRIu64 " %" PRIu64 "\n", block->address, runs * block->length);
    }
    fputc('\n', out);
    fflush(out);
}

static void called(uint64_t id, unsigned cpu, int64_t number, uint64_t a1, uint64_t a2,
                   uint64_t a3, uint64_t a4, uint64_t a5, uint64_t a6, uint64_t a7, uint64_t a8) {
    if (number == GETSID) mark(id, NULL);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    if (argc != 1 || strncmp(argv[0], "out=", 4) || !(out = fopen(argv[0] + 4, "we"))) return -1;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    qemu_plugin_register_atexit_cb(id, mark, NULL);
    return 0;
}
