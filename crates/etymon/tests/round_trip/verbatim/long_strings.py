USAGE = (
    "usage: tool [options] FILE...\n"
    "\n"
    "Reads each file, and writes what it finds there to standard output.\n"
    "Files that cannot be read are reported."
)
