/* Does nothing but make system calls or switch threads, and prints how many it did a second. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/process/proc_files.h"

#define BATCH 1000

/* Two processes on one CPU hand a byte back and forth. */
static void start_echo(int there[2], int back[2])
{
	char byte;

	if (pipe(there) || pipe(back))
		exit(EXIT_FAILURE);
	if (fork() != 0)
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
		;
	_exit(EXIT_SUCCESS);
}

int main(int argc, char **argv)
{
	bool switches = argc == 3 && strcmp(argv[1], "switches") == 0;
	uint64_t start_ns = monotonic_ns(), count = 0;
	int there[2], back[2];
	char byte = 0;

	if (argc != 3) {
		fprintf(stderr, "usage: bystander syscalls|switches SECONDS\n");
		return EXIT_FAILURE;
	}
	if (switches)
		start_echo(there, back);
	while ((double)(monotonic_ns() - start_ns) < strtod(argv[2], NULL) * NS_PER_S) {
		for (int i = 0; i < BATCH; i++, count++) {
			if (!switches)
				syscall(SYS_getppid);
			else if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1)
				return EXIT_FAILURE;
		}
	}
	printf("%f\n", (double)count * NS_PER_S / (double)(monotonic_ns() - start_ns));
	return EXIT_SUCCESS;
}
