//! The commands for machine code, run on what the real compilers make.

mod bad_input;
mod diff;
mod discovery;
mod exports;
mod identify;
mod index;
mod languages;
mod microsoft;
mod search;
mod source;
mod support;
mod systems;
mod team;
mod training;
