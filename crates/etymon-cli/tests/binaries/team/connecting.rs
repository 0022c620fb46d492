//! Addresses, passwords and TLS, beside what libpq makes of the same.

use std::net::TcpListener;
use std::process::Command;

use super::{ROOT, Server, bench, parts, psql, sql, write_small};
use crate::support::Bench;

fn succeeds(command: &mut Command) -> bool {
    command.output().unwrap().status.success()
}

#[test]
fn a_password_comes_from_the_address_a_variable_or_a_file() {
    let bench = bench();
    write_small(&bench);
    bench.documents("index add index fixes.jsonl");
    sql(&bench.index, r"CREATE USER ann PASSWORD 'a@b/c:d''e\ &?' IN ROLE pg_read_all_data");
    let (word, escaped) = (r"a@b/c:d'e\ &?", "a%40b%2Fc:d'e%5C%20%26%3F");
    let [_, port, database] = parts(&bench.index);
    let list = |url: &str| {
        let mut command = bench.command(&format!("index list {url}"));
        command.env("HOME", bench.path(""));
        command
    };
    let plain = format!("postgresql://ann@localhost:{port}/{database}");
    assert!(!succeeds(&mut list(&plain)));
    assert!(succeeds(&mut list(&plain.replace("ann", &format!("ann:{escaped}")))));
    assert!(succeeds(list(&format!("{plain}?password={escaped}")).env("PGPASSWORD", "other")));
    assert!(succeeds(list(&plain).env("PGPASSWORD", word)));
    let socket = sql(&bench.index, "SHOW unix_socket_directories");
    let variables = [("PGHOST", &*socket), ("PGPORT", port), ("PGDATABASE", database)];
    assert!(succeeds(list("postgres://ann@").envs(variables).env("PGPASSWORD", word)));

    let escaped = word.replace('\\', r"\\").replace(':', r"\:");
    bench.write(".pgpass", format!("*:*:*:bob:no\r\nlocalhost:{port}:*:ann:{escaped}\r\n"));
    for (mode, counts) in [("644", false), ("600", true)] {
        bench.shell(&format!("chmod {mode} .pgpass"));
        assert_eq!(succeeds(&mut list(&plain)), counts);
    }
}

#[test]
fn no_mistake_gets_a_password_printed() {
    let bench = bench();
    write_small(&bench);
    let [right, port, database] = parts(&bench.index);
    let at = format!("127.0.0.1:{port}");
    let addresses = [
        format!("postgres://etymon:secret@{at}/{database}"),
        format!("postgres://etymon:{right}@{at}/missing"),
        format!("postgres://etymon@{at}/{database}?password=secret"),
        format!("postgres://etymon@{at}/{database}?password=x&secret=secret"),
        format!("postgres://etymon@{at}/{database}?pasword=secret"),
        format!("postgres://etymon@{at}/{database}?sslrootcert=ca?password=secret"),
        format!("postgres://etymon:{right}@{at}/{database}&password=secret"),
        format!("postgres://etymon:secret@secret@{at}/{database}"),
        format!("postgres://etymon:secret/secret@{at}/{database}"),
        format!("postgres://etymon:secret?secret@{at}/{database}"),
        format!("postgres://etymon:secret#secret%ff@{at}/{database}"),
        format!("postgres://etymon:secret/{database}"),
        format!("postgres:/etymon:secret@{at}"),
        format!("postgresql+psycopg://etymon:secret@{at}"),
        format!("etymon:secret@{at}/{database}"),
        "password=secret".into(),
    ];
    let check = |command: &str, address: &str| {
        let run = bench.run(&command.replace("URL", address));
        let printed = run.out + &run.errors;
        assert!(run.code == 2 && !printed.contains("secret"), "{command}, {address}: {printed}");
    };
    for address in &addresses {
        for command in ["index add URL small", "index URL", "identify small --format=URL"] {
            check(command, address);
        }
    }
    let places = [
        "identify URL",
        "scan small.c --index URL",
        "search small --index=URL",
        "mcp . --index URL",
    ];
    places.iter().for_each(|command| check(command, &addresses[0]));
    check("index add folder URL --format json", &addresses[0]);
    check("identify small --threads URL", &addresses[0]);
    assert_eq!(bench.shell("find . -path '*secret*'"), "");
    let shown = format!("postgres://etymon:***@{at}/{database}");
    bench.refuses(&format!("index list {}", addresses[0]), &[&shown, "authentication failed"]);
}

#[test]
fn a_server_that_is_silent_is_given_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://ann@{}/etymon?connect_timeout=1", listener.local_addr().unwrap());
    Bench::new().refuses(&format!("index list {url}"), &["did not answer in 1 s"]);
}

#[test]
fn tls_is_accepted_and_refused_as_libpq_does() {
    let (bench, server) = (Bench::new(), Server::start());
    write_small(&bench);
    bench.documents(&format!("index add {} fixes.jsonl", server.url));
    let data = sql(&server.url, "SHOW data_directory");
    let new = format!(
        "{ROOT}/target/postgres/bin/openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    );
    let leaf = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE";
    bench.shell(&format!(
        "cp {data}/server.crt own.crt; {new} -subj /CN=ca -keyout ca.key -out ca.crt
        {new} -subj /CN=localhost {leaf} -addext subjectAltName=IP:127.0.0.1,DNS:other -keyout signed.key -out signed.crt
        {new} -subj /CN=etymon {leaf} -keyout user.key -out user.crt"
    ));
    let url =
        |host: &str, query: &str| format!("{}?{query}", server.url.replace("127.0.0.1", host));
    let etymon = |url: &str| {
        succeeds(bench.command(&format!("index list {url}")).env("HOME", bench.path("")))
    };
    let compare = |queries: &[&str]| {
        let hosts = |query: &&str| {
            ["localhost", "127.0.0.1"].map(|host| {
                let url = url(host, query);
                let libpq = succeeds(psql(&url).arg("--command=").current_dir(bench.path("")));
                assert_eq!(etymon(&url), libpq, "{url}");
                if libpq { 'y' } else { 'n' }
            })
        };
        Vec::from_iter(queries.iter().map(hosts).map(String::from_iter)).join(" ")
    };
    let socket = sql(&server.url, "SHOW unix_socket_directories");
    let reload = |script: &str| {
        bench.shell(&format!("DATA={data}; {script}"));
        let local = server.url.replace("127.0.0.1", &socket.replace('/', "%2F"));
        let loaded = || sql(&local, "SELECT pg_conf_load_time()");
        let before = loaded();
        sql(&local, "SELECT pg_reload_conf()");
        while loaded() == before {}
    };
    let allow =
        |rule: &str| format!("printf 'local all all trust\\n{rule}\\n' > $DATA/pg_hba.conf");

    reload(&allow("hostssl all all all scram-sha-256"));
    let modes = [
        "sslmode=disable",
        "sslmode=allow",
        "sslmode=prefer",
        "sslmode=require",
        "sslmode=verify-ca",
    ];
    assert_eq!(compare(&modes), "nn yy yy yy nn");
    let checks = [
        "sslmode=verify-full&sslrootcert=own.crt&channel_binding=require",
        "sslmode=verify-ca&sslrootcert=own.crt",
        "sslmode=verify-full&sslrootcert=ca.crt",
        "sslmode=require&sslrootcert=ca.crt",
        "sslrootcert=system",
        "sslmode=require&sslrootcert=system",
    ];
    assert_eq!(compare(&checks), "yn yy nn nn nn nn");
    // Unlike libpq, it checks a server that is named as another machine is.
    assert!(!etymon(&url("db.invalid", "hostaddr=127.0.0.1")));
    assert!(etymon(&url("db.invalid", "hostaddr=127.0.0.1&sslmode=require")));

    reload("cat signed.crt > $DATA/server.crt; cat signed.key > $DATA/server.key");
    assert_eq!(compare(&checks), "nn nn ny yy nn nn");
    assert!(etymon(&url("other", "hostaddr=127.0.0.1&sslrootcert=ca.crt")));
    let mut trusting = bench.command(&format!("index list {}", url("other", "hostaddr=127.0.0.1")));
    assert!(succeeds(trusting.env("SSL_CERT_FILE", "ca.crt")));

    let ask = "cp ca.crt $DATA; echo \"ssl_ca_file = 'ca.crt'\" >> $DATA/postgresql.conf";
    reload(&format!("{ask}; {}", allow("hostssl all all all cert")));
    assert_eq!(compare(&["sslmode=require", "sslcert=user.crt&sslkey=user.key"]), "nn yy");

    reload(&format!(
        "echo 'ssl = off' >> $DATA/postgresql.conf; {}",
        allow("host all all all trust")
    ));
    assert_eq!(compare(&modes), "yy yy yy nn nn");
    assert!(!etymon(&url("db.invalid", "hostaddr=127.0.0.1")));
}
