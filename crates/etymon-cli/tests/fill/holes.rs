//! Holes in functions that are given in hexadecimal.

use std::ops::Range;

use serde_json::Value;

use crate::support::Bench;
use crate::{Listed, candidates, from_hex, functions, is_right, listing};

/// Cuts a hole out of each function of the toolkit, `rounds` times. Returns each answer with what
/// was cut out.
fn ask(
    options: &str,
    rounds: usize,
    mut cut: impl FnMut(&[Listed]) -> Range<usize>,
) -> Vec<(Value, Vec<u8>)> {
    let bench = Bench::new();
    bench.build("app", "gcc -O2");
    let (mut batch, mut truths) = (String::new(), Vec::new());
    for (_, function) in
        functions(&bench, "app").iter().flat_map(|it| std::iter::repeat_n(it, rounds))
    {
        let code = Vec::from_iter(function.iter().flat_map(|it| it.bytes.clone()));
        let Range { start, end } = cut(function);
        let hole = start - function[0].address..end - function[0].address;
        let byte =
            |at| if hole.contains(&at) { "??".to_owned() } else { format!("{:02x}", code[at]) };
        batch += &(Vec::from_iter((0..code.len()).map(byte)).join(" ") + "\n");
        truths.push(code[hole].to_vec());
    }
    bench.write("cases", batch);
    let answers = bench.documents(format!("fill --batch cases {options}").trim_end());
    assert!(answers.len() == truths.len() && answers.len() >= 10 * rounds, "{}", answers.len());

    // objdump must read all the candidates, one after another, as just those instructions.
    let instructions =
        answers.iter().flat_map(candidates).flat_map(|it| it["instructions"].as_array().unwrap());
    let code = Vec::from_iter(
        instructions.map(|it| from_hex(&it["bytes"].as_str().unwrap().replace('?', "0"))),
    );
    bench.write("all", code.concat());
    let read = listing(&bench, "-Dz -b binary -m i386:x86-64 all");
    assert!(
        read.iter().map(|it| &it.bytes).eq(&code) && !read.iter().any(|it| it.text.contains("bad"))
    );
    for (answer, truth) in answers.iter().zip(&truths) {
        assert!(
            candidates(answer)
                .iter()
                .all(|it| it["bytes"].as_str().unwrap().len() == 2 * truth.len())
        );
        assert!(candidates(answer).iter().map(probability).sum::<f64>() < 1.001, "{answer}");
    }
    answers.into_iter().zip(truths).collect()
}

fn probability(candidate: &Value) -> f64 {
    candidate["probability"].as_f64().unwrap()
}

fn share_right(answers: &[(Value, Vec<u8>)], top: usize) -> f64 {
    let is_found = |(answer, truth): &&(Value, Vec<u8>)| {
        candidates(answer).iter().take(top).any(|it| is_right(it, truth))
    };
    answers.iter().filter(is_found).count() as f64 / answers.len() as f64
}

fn instructions(count: usize) -> impl FnMut(&[Listed]) -> Range<usize> {
    let mut rng = fastrand::Rng::with_seed(0);
    move |function| {
        let first = rng.usize(..function.len() - count);
        function[first].address..function[first + count].address
    }
}

#[test]
fn the_masked_model_restores_instructions_and_knows_how_sure_it_is() {
    let answers = ask("", 8, instructions(1));
    let (first, five) = (share_right(&answers, 1), share_right(&answers, 5));
    assert!(first > 0.55 && five > 0.75, "{first} {five}");
    let stated = answers.iter().map(|it| probability(&candidates(&it.0)[0])).sum::<f64>()
        / answers.len() as f64;
    assert!((stated - first).abs() < 0.12, "{stated} {first}");
    assert!(share_right(&ask("", 3, instructions(3)), 5) > 0.25);
}

#[test]
fn the_diffusion_model_restores_instructions_with_either_sampler() {
    for sampler in ["ddim", "ddpm --steps 8"] {
        let answers =
            ask(&format!("--model diffusion --samples 8 --sampler {sampler}"), 2, instructions(1));
        assert!(share_right(&answers, 5) > 0.4, "{sampler}");
    }
}

#[test]
fn a_hole_may_start_and_end_inside_instructions() {
    let mut rng = fastrand::Rng::with_seed(0);
    let answers = ask("", 3, |function| {
        let pairs = function.windows(2).filter(|pair| pair.iter().all(|it| it.bytes.len() > 1));
        let border = rng.choice(Vec::from_iter(pairs)).unwrap()[1].address;
        border - 1..border + 1
    });
    assert!(share_right(&answers, 5) > 0.6, "{}", share_right(&answers, 5));
}

#[test]
fn a_function_that_saves_the_frame_pointer_sets_it() {
    let answer = Bench::new().documents("fill --hex 55??????5dc3").remove(0);
    assert_eq!(candidates(&answer)[0]["asm"], "mov rbp, rsp");
}

#[test]
fn an_instruction_outside_the_vocabulary_is_copied_from_the_function() {
    // `pminub` and `pavgb` take turns.
    let pair = "660fdac1660fe0c2";
    let answer = Bench::new()
        .documents(&format!("fill --hex {pair}{pair}????????660fe0c2{pair}c3"))
        .remove(0);
    assert!(candidates(&answer).iter().any(|it| it["asm"] == "pminub xmm0, xmm1"), "{answer}");
}

#[test]
fn what_cannot_be_known_is_a_question_mark() {
    let answer =
        Bench::new().documents("fill --hex 554889e5bf01000000??????????85c00f94c05dc3").remove(0);
    let best = &candidates(&answer)[0];
    assert_eq!([&best["asm"], &best["pattern"]], ["call ?", "e8????????"]);
    assert_eq!(
        [&answer["before"][2]["asm"], &answer["after"][0]["asm"]],
        ["mov edi, 1", "test eax, eax"]
    );
}

#[test]
fn a_trace_has_a_line_for_each_step_and_is_seeded() {
    let bench = Bench::new();
    let trace = |seed: u8| {
        let command = format!(
            "fill --hex 554889e5897dfc??????5dc3 --model diffusion --steps 10 --trace --seed {seed}"
        );
        bench.documents(&command).remove(0)["trace"].as_array().unwrap().clone()
    };
    let steps = trace(1);
    assert!(
        steps
            .iter()
            .map(|it| it["timestep"].as_u64().unwrap())
            .eq((1..=10).rev().map(|it| 100 * it))
    );

    assert!(steps[9]["certainty"].as_f64() > steps[0]["certainty"].as_f64(), "{steps:?}");
    assert!(steps == trace(1) && steps != trace(2));
    bench.refuses("fill --hex 55??c3 --trace", &["--model diffusion"]);
}

#[test]
fn a_batch_is_read_as_it_was_saved_and_goes_on_past_a_bad_line() {
    let bench = Bench::new();
    bench.write(
        "cases",
        "\u{feff}55 ?? ?? ?? 89 7D FC 5D C3\r\n\r\n55 zz ??\r\n0x55, ??, ??, ??, \\x89\\x7d\\xfc5dc3\r\n",
    );
    let run = bench.run("fill --batch cases --format jsonl");
    let answers =
        Vec::from_iter(run.out.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    assert_eq!((run.code, answers.len()), (1, 3));
    assert!(answers[0] == answers[2] && candidates(&answers[0])[0]["bytes"] == "4889e5");
    assert!(
        candidates(&answers[1]).is_empty() && run.errors.contains("line 3: `zz`"),
        "{}",
        run.errors
    );

    bench.refuses("fill --hex 55c3", &["no hole"]);
    bench.refuses(&format!("fill --hex 55{}c3", "??".repeat(33)), &["33 bytes", "32"]);
    bench.refuses("fill --hex 55??c3 --model cases", &["cases", "not a whole etymon"]);
}

#[test]
fn junk_around_a_hole_never_stops_the_batch() {
    let (bench, rng) = (Bench::new(), &mut fastrand::Rng::with_seed(0));
    let mut junk =
        |most| String::from_iter((0..rng.usize(..most)).map(|_| format!("{:02x}", rng.u8(..))));
    let cases =
        (0..40).map(|case| format!("{}{}{}\n", junk(60), "??".repeat(1 + case % 9), junk(60)));
    bench.write("cases", String::from_iter(cases));
    let run = bench.run("fill --batch cases --format jsonl");
    assert!(run.code < 2 && run.out.lines().count() == 40, "{}", run.errors);
}
