//! Files of vectors that are damaged, lie, or hold odd words.

use crate::support::Bench;

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let bench = Bench::new();
    let cases: [(&[u8], &str); 9] = [
        (b"", "WORDS DIMENSIONS"),
        (b"a 1 2\nb 3 4\n", "WORDS DIMENSIONS"),
        (b"999999999999 2\na 1 2\n", "promises 999999999999 words, but holds 1"),
        (b"1 999999999999\na 1 2\n", "dimensions"),
        (b"2 2\na 1 2\nb 3\n", "line 3: has 1 numbers"),
        (b"1 2\na 1 two\n", "line 2: `two` is not a number"),
        (b"1 2\na 1 nan\n", "the vector of `a`"),
        (b"1 2\na \0\0\x80\x3f\0", "cut short in word 1"),
        (b"\xff\0\0\0\0\0\0\0{", "not a whole etymon word2vec model"),
    ];
    for (bytes, fault) in cases {
        bench.write("bad.vec", bytes);
        bench.refuses("words similar a --model bad.vec", &["bad.vec", fault]);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let bench = Bench::new();
    bench.write("plain", "2 2\na 3 4\nb 0 1\n");
    bench.write("windows", "\u{feff}2 2\r\na 3 4 \r\nb 0 1 \r\n");
    for file in ["plain", "windows"] {
        assert_eq!(bench.run(&format!("words similar a --model {file}")).out, "a\n  0.800  b\n");
    }
}

#[test]
fn words_stay_text_on_the_terminal_and_in_a_map() {
    let bench = Bench::new();
    bench.write("m", "3 2\na 1 0\n\x1b[2J 1 1\n</text>& 0 1\n");
    assert!(bench.run("words similar a --model m").out.contains("\\u{1b}[2J"));
    bench.documents("words plot --model m -o map.svg");
    let texts = bench.shell(
        "python3 -c \"import xml.etree.ElementTree as xml; print(*xml.parse('map.svg').getroot().itertext())\"",
    );
    assert!(texts.contains("</text>&") && texts.contains("\\u{1b}[2J"), "{texts}");
}
