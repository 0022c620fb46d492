//! Writes random Python programs, each named after its seed.
//!
//!     cargo run --example random_programs -- FOLDER 3.12 COUNT STATEMENTS

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use etymon_pyc::{Version, random};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [folder, version, count, statements] = &arguments[..] else {
        return Err("usage: random_programs FOLDER VERSION COUNT STATEMENTS".into());
    };
    let version =
        Version::all().find(|known| known.to_string() == *version).ok_or("unknown version")?;
    fs::create_dir_all(folder)?;
    for seed in 1..=count.parse()? {
        let program = random::program(version, seed, statements.parse()?);
        fs::write(Path::new(folder).join(format!("{seed}.py")), program)?;
    }
    Ok(())
}
