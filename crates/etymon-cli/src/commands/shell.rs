//! `etymon completions` and `etymon man`.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Command};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};
use etymon::About;

use crate::batch::Tally;

#[derive(Args)]
#[command(after_help = "Examples:
  etymon completions bash > ~/.local/share/bash-completion/completions/etymon
  etymon completions zsh > ~/.zfunc/_etymon
  etymon completions fish > ~/.config/fish/completions/etymon.fish")]
pub struct Completions {
    shell: Shell,
}

#[derive(Args)]
#[command(after_help = "Examples:
  etymon man | man -l -
  etymon man -o ~/.local/share/man/man1")]
pub struct Manual {
    /// Write a page for each command in this folder [default: the first page, to standard output]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(Completions { shell }: Completions) -> anyhow::Result<Tally> {
    // The generator panics where it cannot write, as to a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::command(), "etymon", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Tally::success())
}

pub fn manual(Manual { output }: Manual) -> anyhow::Result<Tally> {
    let mut command = crate::command().disable_help_subcommand(true);
    command.build();
    match output {
        Some(folder) => {
            fs::create_dir_all(&folder).about(&folder)?;
            write_pages(&command, &folder)?;
        }
        None => io::stdout().write_all(&page(&command)?)?,
    }
    Ok(Tally::success())
}

fn write_pages(command: &Command, folder: &Path) -> anyhow::Result<()> {
    let path = folder.join(Man::new(command.clone()).get_filename());
    fs::write(&path, page(command)?).about(&path)?;
    command.get_subcommands().try_for_each(|command| write_pages(command, folder))
}

/// The generator would run the examples together as one paragraph.
fn page(command: &Command) -> io::Result<Vec<u8>> {
    let mut page = Vec::new();
    let man = Man::new(command.clone().after_help(None::<&str>));
    man.source(concat!("etymon ", env!("CARGO_PKG_VERSION"))).render(&mut page)?;
    let mut examples = Roff::new();
    examples.control("SH", ["EXAMPLES"]).control("nf", []);
    for line in command.get_after_help().cloned().unwrap_or_default().to_string().lines().skip(1) {
        examples.text([roman(line.trim_start())]);
    }
    examples.control("fi", []).to_writer(&mut page)?;
    Ok(page)
}
