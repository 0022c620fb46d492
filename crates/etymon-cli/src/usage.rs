//! Reads the command line. Its errors quote arguments, and one may be an address with a password.

use std::ffi::OsString;

use clap::Parser;
use clap::error::ErrorKind;
use etymon::passwords;

/// Ends the process on an error, and on a request for help.
pub fn parse<T: Parser>(arguments: Vec<OsString>) -> T {
    T::try_parse_from(&arguments).unwrap_or_else(|_| {
        let hidden = arguments.iter().map(|it| passwords::hide(&it.to_string_lossy()).into_owned());
        let not_text = || T::command().error(ErrorKind::InvalidUtf8, "an argument is not UTF-8");
        T::try_parse_from(hidden).err().unwrap_or_else(not_text).exit()
    })
}
