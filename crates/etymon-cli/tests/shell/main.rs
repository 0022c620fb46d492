//! The examples in `--help`, completions and the manual.

#[allow(dead_code, reason = "the rest is for the tests of machine code")]
#[path = "../binaries/support.rs"]
mod support;

use clap::Command;
use support::Bench;

/// Every command and subcommand, with the words that call it.
fn commands() -> Vec<(String, Command)> {
    let (mut all, mut pending) = (Vec::new(), vec![("etymon".to_owned(), etymon_cli::command())]);
    while let Some((words, command)) = pending.pop() {
        let inner = command.get_subcommands();
        pending.extend(inner.map(|it| (format!("{words} {}", it.get_name()), it.clone())));
        all.push((words, command));
    }
    assert!(all.iter().any(|(words, _)| words == "etymon train word2vec"));
    all
}

/// The arguments that a shell would pass, up to a redirection, a pipe or a comment.
fn arguments(example: &str) -> Vec<&str> {
    let quoted_or_plain = example.split('\'').zip([false, true].into_iter().cycle());
    let words = quoted_or_plain.flat_map(|(text, is_quoted)| {
        if is_quoted { vec![text] } else { text.split_whitespace().collect() }
    });
    words.take_while(|word| !["<", ">", "|", "#"].contains(word)).collect()
}

#[test]
fn every_command_has_an_example_of_itself_and_all_examples_parse() {
    let mut faults = Vec::new();
    for (words, command) in commands() {
        let help = command.get_after_help().cloned().unwrap_or_default().to_string();
        let is_shown = |line: &str| format!("{line} ").contains(&format!(" {words} "));
        if !help.starts_with("Example") || !help.lines().any(is_shown) {
            faults.push(format!("`{words}` has no example"));
        }
        for example in help.lines().map(str::trim).filter(|line| line.starts_with("etymon ")) {
            if let Err(error) = etymon_cli::command().try_get_matches_from(arguments(example)) {
                faults.push(format!("`{example}`: {error}"));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn bash_completes_commands_options_and_values() {
    let bench = Bench::new();
    bench.write("completions", bench.run("completions bash").out);
    bench.write(
        "complete",
        r#". ./completions; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
           _etymon etymon "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}""#,
    );
    for (typed, expected) in [
        ("ident", "identify"),
        ("train word", "word2vec"),
        ("identify --min", "--min-confidence"),
        ("scan --format ht", "html"),
    ] {
        assert_eq!(bench.shell(&format!("bash complete etymon {typed}")).trim(), expected);
    }
    for shell in ["zsh", "fish", "elvish", "powershell"] {
        assert!(
            bench.run(&format!("completions {shell}")).out.contains("min-confidence"),
            "{shell}"
        );
    }
}

#[test]
fn the_manual_has_a_page_for_each_command_that_groff_sets_without_a_warning() {
    let bench = Bench::new();
    assert_eq!(bench.run("man -o pages").code, 0);
    assert_eq!(bench.run("man").out.as_bytes(), bench.read("pages/etymon.1"));
    for (words, _) in commands() {
        assert!(bench.path(&format!("pages/{}.1", words.replace(' ', "-"))).exists(), "{words}");
    }
    assert_eq!(bench.shell("groff -man -Tutf8 -z pages/*.1 2>&1"), "");
    let page = bench.shell("groff -man -Tascii -P-cbou pages/etymon-identify.1");
    assert!(page.contains("--min-confidence"), "{page}");
    let example = "etymon identify ./server --explain 0x401200";
    assert!(page.lines().any(|line| line.trim() == example), "{page}");
}
