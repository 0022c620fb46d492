//! A team's index, in a real PostgreSQL server that `.ci/postgres` starts.

mod connecting;
mod contents;
mod drops;
mod proxy;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::Bench;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Runs each of these functions of a `Bench` as two tests: with a folder, and with a database.
macro_rules! on_both_stores {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn in_a_folder() {
                super::$test(crate::support::Bench::new());
            }

            #[test]
            fn in_a_team_database() {
                super::$test(crate::team::bench());
            }
        }
    )*};
}
pub(crate) use on_both_stores;

/// It stops when it is dropped, or when this process ends.
struct Server {
    /// Of its first database.
    url: String,
    _script: Child,
}

impl Server {
    fn start() -> Self {
        let mut script = Command::new(format!("{ROOT}/.ci/postgres"));
        let mut script = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let url = BufReader::new(script.stdout.take().unwrap()).lines().next();
        Self { url: url.expect("no server started").unwrap(), _script: script }
    }
}

fn psql(url: &str) -> Command {
    let mut psql = Command::new(format!("{ROOT}/target/postgres/bin/psql"));
    psql.args([
        url,
        "--no-psqlrc",
        "--quiet",
        "--tuples-only",
        "--no-align",
        "--set=ON_ERROR_STOP=1",
    ]);
    psql
}

fn sql(url: &str, statement: &str) -> String {
    let output = psql(url).args(["--command", statement]).output().unwrap();
    assert!(output.status.success(), "{statement}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// The address of a new, empty database.
fn database() -> String {
    static SERVER: LazyLock<Server> = LazyLock::new(Server::start);
    static MADE: AtomicUsize = AtomicUsize::new(0);
    let number = MADE.fetch_add(1, Ordering::Relaxed);
    sql(&SERVER.url, &format!("CREATE DATABASE postgres{number}"));
    format!("{}{number}", SERVER.url)
}

pub fn bench() -> Bench {
    let mut bench = Bench::new();
    bench.index = database();
    bench
}

/// The password, the port and the database of an address that `database` gave.
fn parts(url: &str) -> [&str; 3] {
    let parts = Vec::from_iter(url.split([':', '@', '/']));
    [parts[4], parts[6], parts[7]]
}

/// Writes a program `small` of three functions, `small.c`, and a fix of one in `fixes.jsonl`.
fn write_small(bench: &Bench) {
    let copy = |check| {
        format!(
            "int copy(char *to, char *from, int n) {{ {check} while (n--) *to++ = *from++ ^ 77; return to[-1] + from[2]; }}"
        )
    };
    let rest = "long weeks(long x) { return x / 604800 + x % 86400; }\nint main(int n) { return weeks(n); }";
    bench.write("small.c", format!("{}\n{rest}\n", copy("")));
    let pair = serde_json::json!({"cve": "CVE-2099-1", "before": copy(""), "after": copy("if (n > 64) return -9;")});
    bench.write("fixes.jsonl", pair.to_string());
    bench.shell("gcc -O1 -shared -nostdlib small.c -o small");
}
