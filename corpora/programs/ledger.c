/* Totals a ledger of "DATE NAME AMOUNT" lines. It exists to pull much of libc into a static link. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fnmatch.h>
#include <getopt.h>
#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <regex.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

struct account {
    char *name;
    double total;
};

static struct account accounts[1024];
static size_t account_count;
static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER;
static regex_t wanted;
static double yearly_rate = 0.02;

static int ledger_by_name(const void *left, const void *right) {
    return strcoll(((const struct account *)left)->name, ((const struct account *)right)->name);
}

static void ledger_add(const char *line) {
    struct tm date = {0};
    char name[64];
    double amount;
    const char *rest = strptime(line, "%Y-%m-%d", &date);
    if (!rest || sscanf(rest, "%63s %lf", name, &amount) != 2) return;
    if (regexec(&wanted, name, 0, NULL, 0) != 0) return;
    double years = difftime(time(NULL), mktime(&date)) / (365.25 * 86400);
    struct account key = {strdup(name), 0};
    pthread_mutex_lock(&accounts_lock);
    if (account_count < sizeof accounts / sizeof *accounts) {
        struct account *found = lsearch(&key, accounts, &account_count, sizeof key, ledger_by_name);
        found->total += amount * pow(1 + yearly_rate, years);
    }
    pthread_mutex_unlock(&accounts_lock);
}

static void *ledger_read(void *path) {
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        return NULL;
    }
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 0) ledger_add(line);
    free(line);
    fclose(file);
    return NULL;
}

static void ledger_print(void) {
    char today[64];
    time_t now = time(NULL);
    strftime(today, sizeof today, "%c", localtime(&now));
    wprintf(L"%s\n", today);
    qsort(accounts, account_count, sizeof *accounts, ledger_by_name);
    for (size_t i = 0; i < account_count; i++) {
        double total = accounts[i].total;
        wprintf(L"%-20s %12.2f %6.2f %6.2f\n", accounts[i].name, total, log10(fabs(total) + 1),
                tanh(total / 1000));
    }
}

int main(int count, char **arguments) {
    static const struct option options[] = {{"rate", 1, NULL, 'r'}, {"match", 1, NULL, 'm'}, {0}};
    const char *pattern = ".";
    int option;
    setlocale(LC_ALL, "");
    while ((option = getopt_long(count, arguments, "r:m:", options, NULL)) != -1) {
        if (option == 'r') yearly_rate = strtod(optarg, NULL);
        if (option == 'm') pattern = optarg;
    }
    if (regcomp(&wanted, pattern, REG_EXTENDED | REG_ICASE) != 0) return 2;
    struct dirent **entries;
    int entry_count = scandir(".", &entries, NULL, alphasort);
    for (int i = 0; i < entry_count; i++) {
        pthread_t reader;
        if (fnmatch("*.ledger", entries[i]->d_name, 0) != 0) continue;
        if (pthread_create(&reader, NULL, ledger_read, entries[i]->d_name) == 0)
            pthread_join(reader, NULL);
    }
    ledger_print();
    return 0;
}
