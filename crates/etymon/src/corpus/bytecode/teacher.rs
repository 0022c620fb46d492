//! Compiles small modules, plain and with dead code, and pairs what comes out with their source.

use std::sync::Arc;

use data_encoding::BASE64;
use etymon_compile::python::{self, Compiler};
use etymon_core::{About, Result};
use etymon_pyc::translation::{Mode, Pair, first_function, function_pair, statement_pair};
use etymon_pyc::{Code, Version, container, equivalence, marshal, obfuscate};
use fastrand::Rng;

use super::{Options, Origin, Record};

/// In percent: how often plain code is asked for clean, and code with dead code in it faithfully.
const OTHER_MODE: u8 = 12;

pub struct Lesson {
    pub source: String,
    pub is_function: bool,
    pub compiler: Arc<Compiler>,
    pub seed: u64,
}

impl Lesson {
    fn compile(&self) -> Option<(Version, Vec<u8>)> {
        let version = Version::from_minor(self.compiler.release().minor)?;
        Some((version, self.compiler.compile(self.source.as_bytes()).ok()?))
    }

    fn with_dead_code(&self, plain: &Code) -> Option<Vec<u8>> {
        let mut data =
            self.compiler.compile(obfuscate::source(plain, self.seed).as_bytes()).ok()?;
        obfuscate::add_junk_jumps(&mut data, plain.version);
        Some(data)
    }
}

/// What the compiler rejects, or spreads over several statements, gives no record.
pub fn records(
    lessons: &[Lesson],
    origin: Origin,
    is_held_out: bool,
    options: &Options,
) -> Result<Vec<Record>> {
    let record = |pair: Option<Pair>, version: Version, data: &[u8], obfuscated| {
        let bytecode = is_held_out.then(|| BASE64.encode(data));
        let python = version.to_string();
        pair.map(|Pair { input, output }| Record {
            input,
            output,
            origin,
            python,
            obfuscated,
            bytecode,
        })
    };
    let compiled = Vec::from_iter(lessons.iter().filter_map(|it| Some((it, it.compile()?))));
    let (mut records, mut functions) = (Vec::new(), Vec::new());
    for (lesson, (version, data)) in &compiled {
        let Ok(plain) = marshal::read_code(data, *version) else { continue };
        if !lesson.is_function {
            records.extend(record(statement_pair(&plain), *version, data, false));
            continue;
        }
        let chance = &mut Rng::with_seed(lesson.seed).fork();
        let modes = [Mode::Faithful, Mode::Clean];
        let [first, second] =
            [0, 1].map(|it| modes[it ^ usize::from(chance.u8(..100) < OTHER_MODE)]);
        records.extend(record(function_pair(&plain, &plain, first), *version, data, false));
        if options.obfuscator.is_some() {
            functions.push((plain, data));
        } else if chance.bool()
            && let Some(data) = lesson.with_dead_code(&plain)
            && let Ok(code) = marshal::read_code(&data, *version)
        {
            let label = if second == Mode::Clean { &plain } else { &code };
            records.extend(record(function_pair(&code, label, second), *version, &data, true));
        }
    }
    let Some(command) = options.obfuscator.filter(|_| !functions.is_empty()) else {
        return Ok(records);
    };
    let files = Vec::from_iter(
        functions.iter().map(|(plain, data)| container::with_header(data, plain.version)),
    );
    for ((plain, _), file) in
        functions.iter().zip(python::obfuscate(command, &files, options.time_limit)?)
    {
        let container::Bytecode { code, data, .. } =
            container::read_bytecode(&file, Some(plain.version))
                .about("what --obfuscator wrote")?;
        if first_function(&code).map(|it| it.bytecode)
            == first_function(plain).map(|it| it.bytecode)
        {
            continue;
        }
        // The plain source is also a faithful one, if the check cannot tell the two apart.
        let is_equivalent = equivalence::compare(&code, plain).is_empty();
        for mode in [Mode::Clean].into_iter().chain(is_equivalent.then_some(Mode::Faithful)) {
            records.extend(record(function_pair(&code, plain, mode), code.version, data, true));
        }
    }
    Ok(records)
}
