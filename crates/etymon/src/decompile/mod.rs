//! What source did this Python bytecode come from?
//!
//! `inputs` finds the modules in folders and archives, `engine` has the rules or the model write
//! each, `verify` checks it, and `OutputFolder` writes it.

mod document;
pub(crate) mod engine;
pub(crate) mod inputs;
pub(crate) mod interpreters;
mod listings;
pub(crate) mod model;
pub(crate) mod neural;
mod output;
pub(crate) mod pipeline;
mod place;
pub(crate) mod verify;

use std::path::PathBuf;
use std::sync::Arc;

use etymon_compile::python::{Compiler, Compilers};
use etymon_pyc::container::wrapper::{self, Payload, Program, Unwrapped};
use etymon_pyc::container::{self, Bytecode, Foreign, Refusal, Role};
use etymon_pyc::{Code, Version, marshal};

pub use document::{Finding, Function, Module, Origin, Verdict};
use engine::Recoverer;
pub use engine::{Engine, Method};
use inputs::{Input, Inputs, Item};
pub use listings::Listing;
pub use output::OutputFolder;
use verify::Recovery;

use crate::Result;

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Leaves every function `unchecked`, and starts no interpreter.
    pub no_verify: bool,
    /// Interpreters for the check, tried before those found on the machine.
    pub pythons: Vec<PathBuf>,
    /// Gives the bytecode as text, in place of source.
    pub disassemble: bool,
    pub method: Method,
}

pub struct Decompiler {
    compilers: Option<Compilers>,
    recoverer: Recoverer,
    disassemble: bool,
    lists_bytecode: bool,
}

impl Decompiler {
    pub fn new(options: &Options) -> Result<Self> {
        let verifies = !options.no_verify && !options.disassemble;
        let compilers = verifies.then(|| Compilers::new(&options.pythons)).transpose()?;
        let recoverer = Recoverer::new(&options.method)?;
        Ok(Self { compilers, recoverer, disassemble: options.disassemble, lists_bytecode: false })
    }

    /// Fills in `Module::listings`.
    pub fn with_bytecode(self) -> Self {
        Self { lists_bytecode: true, ..self }
    }

    /// Gives `take` every module in `paths` and every refusal, in an order that depends on nothing
    /// but the inputs. Stops at the first error of `take`.
    pub fn run<E: Send>(
        &self,
        paths: &[PathBuf],
        mut take: impl FnMut(Finding) -> Result<(), E> + Send,
    ) -> Result<(), E> {
        let work = |item| match item {
            Item::Input(input) => {
                let findings = pipeline::contained(|| self.findings(&input));
                Item::Findings(
                    findings.unwrap_or_else(|bug| vec![Module::refused(input.origin, bug).into()]),
                )
            }
            other => other,
        };
        let mut found_any = false;
        let mut missing_pythons = Vec::new();
        pipeline::in_order(Inputs::new(paths), work, |item| match item {
            Item::End(input) if !std::mem::take(&mut found_any) => take(
                Module::refused(Origin { input, member: None }, "holds no Python bytecode").into(),
            ),
            Item::Findings(findings) => findings.into_iter().try_for_each(|finding| {
                if let Finding::Module(module) = &finding {
                    found_any = true;
                    if let Some(python) = &module.python
                        && self.compilers.is_some()
                        && module.checked_with.is_none()
                        && !missing_pythons.contains(python)
                    {
                        missing_pythons.push(python.clone());
                        take(Finding::Note(module.origin.clone(), how_to_get(python)))?;
                    }
                }
                take(finding)
            }),
            _ => Ok(()),
        })
    }

    fn findings(&self, input: &Input) -> Vec<Finding> {
        let extension = if self.disassemble { "dis" } else { "py" };
        let place = input.place.with_extension(extension);
        let (own, unwrapped) = match container::read_bytecode(&input.data, input.version) {
            Ok(bytecode) => {
                let unwrapped = wrapper::unwrap_code(&bytecode.code, &input.allowance);
                (Some(self.module(input, bytecode)), unwrapped)
            }
            Err(refusal) => match wrapper::unwrap_source(&input.data, &input.allowance) {
                Ok(Unwrapped { payloads, obstacle, .. }) if payloads.is_empty() => {
                    return passed_over(input, refusal, obstacle).into_iter().collect();
                }
                unwrapped => (None, unwrapped),
            },
        };
        let is_source = own.is_none();
        let mut modules: Vec<_> = own.into_iter().collect();
        match unwrapped {
            Ok(Unwrapped { payloads, does_more, .. }) => {
                modules.extend(payloads.into_iter().map(|payload| self.payload(input, payload)));
                if is_source && does_more {
                    modules[0]
                        .notes
                        .push("the wrapper has other code too, which is not repeated here".into());
                }
            }
            Err(refusal) => modules.push(Module::refused(input.origin.clone(), refusal)),
        }
        modules[0].entry_script = input.role == Role::EntryScript;
        let placed = |(index, module): (usize, Module)| {
            let place = if index == 0 {
                place.clone()
            } else {
                place::marked(&place, &format!(".payload{index}"))
            };
            Module { place, ..module }.into()
        };
        modules.into_iter().enumerate().map(placed).collect()
    }

    fn payload(&self, input: &Input, payload: Payload) -> Module {
        let origin = input.origin.clone();
        let mut module = match &payload.program {
            Program::Bytecode(data) => match container::read_bytecode(data, input.version) {
                Ok(bytecode) => self.module(input, bytecode),
                Err(refusal) => return Module::refused(origin, format!("its payload: {refusal}")),
            },
            Program::Source(text) => {
                let mut module = Module::new(origin, Verdict::Unchecked);
                module.source = Some(String::from_utf8_lossy(text).into_owned());
                let lossy = if str::from_utf8(text).is_ok() {
                    ""
                } else {
                    ", but for bytes that are not UTF-8"
                };
                module.notes.push(format!("the payload is source, and is given as it was{lossy}"));
                module
            }
        };
        let layers = if payload.layers == 1 {
            "1 layer".into()
        } else {
            format!("{} layers", payload.layers)
        };
        let encodings =
            if payload.encodings.is_empty() { "exec".into() } else { payload.encodings.join(", ") };
        module.notes.insert(0, format!("unwrapped from {layers} of {encodings}"));
        module
            .notes
            .extend(payload.obstacle.map(|obstacle| format!("it runs more code, but {obstacle}")));
        module
    }

    fn module(&self, input: &Input, bytecode: Bytecode) -> Module {
        let mut module = Module::new(input.origin.clone(), Verdict::Unchecked);
        let mut version = bytecode.code.version;
        if self.disassemble {
            module.source = Some(etymon_pyc::disassemble(&bytecode.code));
        } else {
            let (compiler, recovery);
            (version, compiler, recovery) = self.best_reading(&bytecode);
            module.checked_with = compiler.map(|compiler| compiler.release().to_string());
            if self.lists_bytecode
                && let Ok(code) = marshal::read_code(bytecode.data, version)
            {
                module.listings = listings::of(&code, &recovery.module);
            }
            describe(&mut module, recovery);
        }
        module.python = Some(version.to_string());
        if let Some(doubt) = &bytecode.doubt {
            let fitting = bytecode.also_fits.iter().chain([&bytecode.code.version]);
            let others = fitting
                .filter(|&&other| other != version)
                .map(|other| format!("; it fits {other} too"));
            module
                .notes
                .push(format!("{doubt}; read as Python {version}{}", others.collect::<String>()));
        }
        module.notes.extend(Foreign::of_loader(&bytecode.code).map(|foreign| foreign.to_string()));
        module
    }

    /// Where bytecode fits several versions, the one whose source comes out best is taken.
    fn best_reading(&self, bytecode: &Bytecode) -> (Version, Option<Arc<Compiler>>, Recovery) {
        let read = |code: &Code| {
            let compilers = self.compilers.as_ref();
            let compiler =
                compilers.and_then(|all| all.matching(code.version.minor(), code.version.magic()));
            let recovery = self.recoverer.recover(code, compiler.as_deref());
            (code.version, compiler, recovery)
        };
        let mut best = read(&bytecode.code);
        for &version in bytecode.also_fits.iter().filter(|_| bytecode.doubt.is_some()) {
            if best.2.verdict() == Verdict::Verified {
                break;
            }
            let other = marshal::read_code(bytecode.data, version).ok().map(|code| read(&code));
            best = other.filter(|other| other.2.verdict() < best.2.verdict()).unwrap_or(best);
        }
        best
    }
}

fn describe(module: &mut Module, recovery: Recovery) {
    let function = |function: &etymon_pyc::Function| Function {
        qualname: function.qualname.clone(),
        verdict: recovery.verdict_of(function),
        engine: if function.is_translated { "neural" } else { "rules" },
        cleaned: recovery.cleaned.contains(&function.id),
        reason: function
            .failure
            .clone()
            .or_else(|| recovery.difference(function).map(ToString::to_string)),
    };
    module.functions = recovery.module.functions.iter().map(function).collect();
    module.verdict = recovery.verdict();
    if let Some(Err(cause)) = &recovery.check {
        module.notes.push(format!("the check did not run: {cause}"));
    }
    module.source = Some(recovery.module.source);
}

/// What to say of a file that gave no module. Folders and archives are full of other things.
fn passed_over(input: &Input, refusal: Refusal, obstacle: Option<String>) -> Option<Finding> {
    let extension = input.place.extension().unwrap_or_default().to_ascii_lowercase();
    let is_expected = input.is_named
        || input.role != Role::File
        || (extension == "pyc" || extension == "pyo")
        || container::has_header(&input.data);
    let origin = input.origin.clone();
    match (refusal, obstacle) {
        (Refusal::Unrelated(_), Some(obstacle)) if is_expected => Some(
            Module::refused(origin, format!("is source that runs other code, but {obstacle}"))
                .into(),
        ),
        (refusal, _) if is_expected => Some(Module::refused(origin, refusal).into()),
        (Refusal::Foreign(foreign), _) => Some(Finding::Note(origin, foreign.to_string())),
        _ => None,
    }
}

fn how_to_get(python: &str) -> String {
    format!(
        "no Python {python} was found, so its modules are unchecked. Get one with \
         `uv python install {python}` or `pyenv install {python}`, or name one with --python"
    )
}
