//! Writers that race each other, or lose their connection.

use std::process::Stdio;

use super::proxy::Proxy;
use super::{bench, sql, write_small};
use crate::support::Bench;

/// Everything in the index but what differs from one write to the next.
fn contents(bench: &Bench) -> String {
    let rows = "SELECT (sha256, path, given_names)::text FROM etymon.entries
        UNION ALL SELECT (entry, piece, md5(bytes))::text FROM etymon.originals
        UNION ALL SELECT (entry, checksum)::text FROM etymon.descriptions
        UNION ALL SELECT (number, point, labels)::text FROM etymon.functions
        UNION ALL SELECT key::text FROM etymon.points
        UNION ALL SELECT (sha256, piece, checksum)::text FROM etymon.fixes ORDER BY 1";
    sql(&bench.index, rows)
}

#[test]
fn a_connection_that_drops_at_any_statement_loses_and_repeats_nothing() {
    let bench = bench();
    write_small(&bench);
    let proxy = Proxy::to(&bench.index);
    let add = || {
        let added =
            bench.documents(&format!("index add {} small fixes.jsonl --threads 1", proxy.url));
        assert!(added.len() == 2 && added.iter().all(|it| it["change"] == "added"), "{added:?}");
    };
    let requests = proxy.watch(None, add).requests;
    let whole = contents(&bench);
    assert!(requests > 20 && whole.lines().count() == 10, "{requests} made {whole}");
    // The server gets each request whole, so that a commit takes effect and only its reply is lost.
    let drops =
        (0..requests).map(|at| (at, true)).chain((0..requests).step_by(5).map(|at| (at, false)));
    for drop_at in drops {
        sql(&bench.index, "SET client_min_messages = error; DROP SCHEMA etymon CASCADE");
        assert!(proxy.watch(Some(drop_at), add).drop_at.is_none(), "{drop_at:?} was not reached");
        assert_eq!(contents(&bench), whole, "{drop_at:?}");
    }

    let search = || bench.documents(&format!("search small.c --index {} --threads 1", proxy.url));
    let mut found = Vec::new();
    for at in (1..proxy.watch(None, || found = search()).requests).step_by(4) {
        proxy.watch(Some((at, true)), || assert_eq!(search(), found));
    }
}

#[test]
fn a_writer_whose_backend_is_ended_goes_on() {
    let bench = bench();
    write_small(&bench);
    bench.documents("index add index fixes.jsonl");
    // Its first attempt ends itself half way. A sequence is not rolled back.
    sql(
        &bench.index,
        "CREATE SEQUENCE public.attempts;
        CREATE FUNCTION once() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF nextval('public.attempts') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()); END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER once AFTER INSERT ON etymon.points EXECUTE FUNCTION once()",
    );
    assert_eq!(bench.documents("index add index small")[0]["change"], "added");
    assert_eq!(sql(&bench.index, "SELECT last_value FROM attempts"), "2");
    assert_eq!(contents(&bench).lines().count(), 10);
}

#[test]
fn writers_of_one_file_keep_each_others_names() {
    let bench = bench();
    let truth = bench.build("program", "gcc -O2");
    let writers = truth.keys().take(8).map(|address| {
        bench.write(&format!("{address}.txt"), format!("{address:#x} name_{address}\n"));
        let add = format!("index add index program.stripped --names {address}.txt --format json");
        bench.command(&add).stdout(Stdio::piped()).spawn().unwrap()
    });
    let outputs =
        Vec::from_iter(writers).into_iter().map(|it| it.wait_with_output().unwrap().stdout);
    let outputs = String::from_utf8(outputs.flatten().collect()).unwrap();
    assert_eq!(["\"added\"", "\"updated\""].map(|it| outputs.matches(it).count()), [1, 7]);
    let listed = bench.documents("index list index");
    assert!(listed.len() == 1 && listed[0]["functions"] == 8, "{listed:?}");
    let named = "SELECT count(*) FROM etymon.functions WHERE encode(labels, 'escape') LIKE 'name%'";
    assert_eq!(sql(&bench.index, named), "8");

    let name = format!("name_{}", truth.keys().next().unwrap());
    bench.documents(&format!("search program.stripped -f {name} --index index"));
    bench.documents("index remove index program.stripped");
    assert_eq!(contents(&bench), "");
}
