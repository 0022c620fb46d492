//! `etymon decompile` and `etymon eval decompile`, run as users run them, on bytecode made by
//! whichever interpreters the machine has. At least one of Python 3.8 to 3.15 is needed.

mod archives;
mod clean;
mod corpus;
mod equivalence;
mod evaluation;
mod headers;
mod lab;
mod neural;
mod output;
mod refusals;
mod verdicts;
mod wrappers;
