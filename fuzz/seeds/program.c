/* A little of everything that a loader must follow, in few bytes and with no headers. */
extern int puts(const char *), atoi(const char *);
extern void abort(void) __attribute__((noreturn));
int counter;

static int twice(int n) { return 2 * n + counter++; }

static int length(int n) {
    const char *text = n ? "a string of some length" : "another";
    while (text[n] && n % 7) n++;
    return n + puts(text);
}

int (*handlers[])(int) = {twice, length};

int choose(int n, const char *text, double scale) {
    switch (n) {
    case 0: return puts(text);
    case 1: return atoi(text) / 10;
    case 2: return handlers[counter & 1](n);
    case 3: abort();
    case 4: return scale * 1.5 > counter;
    case 5: return twice(counter) << 3;
    }
    return length(n);
}
