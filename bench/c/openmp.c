// Times OpenMP's constructs on whichever libomptarget it finds, for ../openmp.go.
// Its argument is the number of rounds. It prints each job's key and median nanoseconds.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SMALL = 1024, LARGE = 64 << 20, CALLS = 2000 };

static float x[SMALL], y[SMALL], z[SMALL], total, *large;

static void empty(void) {
#pragma omp target
	{}
}

static void add(void) {
#pragma omp target teams distribute parallel for map(to : x, y) map(from : z)
	for (int i = 0; i < SMALL; i++) z[i] = x[i] + y[i];
}

static void reduce(void) {
	float sum = 0;
#pragma omp target teams distribute parallel for map(to : x) reduction(+ : sum)
	for (int i = 0; i < SMALL; i++) sum += x[i];
	total = sum;
}

static void round_trip(void) {
	float *all = large;
#pragma omp target map(tofrom : all[0 : LARGE])
	all[LARGE - 1]++;
}

static int earlier(const void *a, const void *b) {
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *key, void job(void), int calls, int rounds) {
	double seconds[rounds];
	job();
	for (int r = 0; r < rounds; r++) {
		double start = omp_get_wtime();
		for (int i = 0; i < calls; i++) job();
		seconds[r] = omp_get_wtime() - start;
	}
	qsort(seconds, rounds, sizeof *seconds, earlier);
	printf("%s %.0f\n", key, seconds[rounds / 2] / calls * 1e9);
}

int main(int argc, char **argv) {
	int rounds = argc == 2 ? atoi(argv[1]) : 0;
	if (rounds < 1 || !(large = malloc(LARGE * sizeof *large))) return 2;
	for (int i = 0; i < SMALL; i++) x[i] = i % 8, y[i] = 1;
	for (int i = 0; i < LARGE; i++) large[i] = 1;

	report("empty", empty, CALLS, rounds);
	report("mapped", add, CALLS, rounds);
#pragma omp target data map(to : x, y, z)
	{
		report("present", add, CALLS, rounds);
		report("reduction", reduce, CALLS, rounds);
	}
	report("large", round_trip, 1, rounds);
	if (z[SMALL - 1] != 8 || total != 3.5f * SMALL || large[LARGE - 1] != rounds + 2) {
		puts("the results are wrong");
		return 1;
	}
}
