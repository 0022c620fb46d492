//! Follows the statements of a wrapper with values that may be unknown, and notes what it would run.

use std::mem;

use etymon_core::limits::python_input::{WRAPPER_DEPTH, WRAPPER_LAYERS, WRAPPER_STEPS};
use rustc_hash::{FxHashMap, FxHashSet};

use super::codecs::Codec;
use super::parse::{self, Expression, Function, Statement, Suffix};
use super::value::Value;
use super::{Payload, Program, Unwrapped, calls};
use crate::Version;
use crate::container::{Allowance, Refusal, foreign};

type Result<T> = std::result::Result<T, Refusal>;
type Variables = FxHashMap<String, Value>;

/// Importing these tells an analyst nothing that the list of encodings does not.
const DECODING_MODULES: [&str; 10] = [
    "base64",
    "binascii",
    "builtins",
    "bz2",
    "codecs",
    "gzip",
    "importlib",
    "lzma",
    "marshal",
    "zlib",
];

/// What has been learned about the layer being followed.
#[derive(Default)]
struct Layer {
    depth: usize,
    runs_a_payload: bool,
    has_decoded: bool,
    does_more: bool,
    /// Variables that it sets and does not use, which may be the payload's settings.
    unread: FxHashSet<String>,
    decoding_error: Option<String>,
    obstacle: Option<String>,
}

impl Layer {
    fn does_more(&self) -> bool {
        self.does_more || !self.unread.is_empty()
    }
}

pub struct Tracer<'a> {
    allowance: &'a Allowance,
    version: Option<Version>,
    /// Layers share these, as `exec` does: inner ones often call a function of the outermost.
    globals: Variables,
    locals: Option<Variables>,
    /// The modules, each with its dot, from which everything was imported.
    starred: Vec<&'static str>,
    /// Every variable assigned, so that those of a body that may not run can be forgotten.
    assigned: Vec<String>,
    layer: Layer,
    encodings: Vec<&'static str>,
    payloads: Vec<Payload>,
    layers_seen: usize,
    depth: usize,
    steps: usize,
}

impl<'a> Tracer<'a> {
    pub fn new(allowance: &'a Allowance, version: Option<Version>) -> Self {
        Self {
            allowance,
            version,
            globals: Variables::default(),
            locals: None,
            starred: Vec::new(),
            assigned: Vec::new(),
            layer: Layer::default(),
            encodings: Vec::new(),
            payloads: Vec::new(),
            layers_seen: 0,
            depth: 0,
            steps: 0,
        }
    }

    pub fn unwrap(mut self, source: &str) -> Result<Unwrapped> {
        self.block(&parse::statements(source))?;
        let does_more = self.layer.does_more();
        Ok(Unwrapped { payloads: self.payloads, does_more, obstacle: self.layer.obstacle })
    }

    /// Runs `work` one level deeper, unless a limit is reached: then its result is not known.
    fn bounded<T>(&mut self, unknown: T, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.steps += 1;
        if self.depth == WRAPPER_DEPTH || self.steps > WRAPPER_STEPS {
            self.layer.does_more = true;
            return Ok(unknown);
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }

    /// The value that `statements` return, if they do.
    fn block(&mut self, statements: &[Statement]) -> Result<Option<Value>> {
        for statement in statements {
            let returned = self.bounded(Some(Value::Unknown), |this| this.statement(statement))?;
            if returned.is_some() {
                return Ok(returned);
            }
        }
        Ok(None)
    }

    fn statement(&mut self, statement: &Statement) -> Result<Option<Value>> {
        match statement {
            Statement::Import(names) => {
                names.iter().for_each(|(name, path)| self.import(name, path))
            }
            Statement::Assign(name, value) => {
                let value = self.evaluate(value)?;
                self.assign(name, value);
                self.layer.unread.insert(name.clone());
            }
            Statement::Evaluate(value) => drop(self.evaluate(value)?),
            Statement::Return(value) => return self.evaluate(value).map(Some),
            Statement::Block(body) => return self.block(body),
            Statement::Loop(name, items, body) => {
                let Value::Sequence(items) = self.evaluate(items)? else {
                    return self.uncertain(std::slice::from_ref(name), body);
                };
                for item in items.iter() {
                    self.assign(name, item.clone());
                    let returned = self.bounded(Some(Value::Unknown), |this| this.block(body))?;
                    if returned.is_some() {
                        return Ok(returned);
                    }
                }
            }
            Statement::Other(changed, body) => return self.uncertain(changed, body),
        }
        Ok(None)
    }

    /// Follows a body that may run any number of times, and forgets what it assigned.
    fn uncertain(&mut self, changed: &[String], body: &[Statement]) -> Result<Option<Value>> {
        self.layer.does_more = true;
        self.steps += changed.len();
        changed.iter().for_each(|name| self.assign(name, Value::Unknown));
        let before = self.assigned.len();
        self.block(body)?;
        for name in self.assigned.split_off(before) {
            self.locals.as_mut().unwrap_or(&mut self.globals).insert(name, Value::Unknown);
        }
        Ok(None)
    }

    fn import(&mut self, name: &str, path: &str) {
        let module =
            DECODING_MODULES.into_iter().find(|&known| path.split('.').next() == Some(known));
        self.layer.does_more |= module.is_none();
        self.steps += 1;
        if name == "*" {
            self.starred.extend(module.filter(|module| !self.starred.contains(module)));
        } else {
            // An import holds even where it may not have run: the code would fail without it.
            self.globals.insert(name.to_owned(), Value::named(path));
        }
    }

    fn assign(&mut self, name: &str, value: Value) {
        self.assigned.push(name.to_owned());
        self.locals.as_mut().unwrap_or(&mut self.globals).insert(name.to_owned(), value);
    }

    fn variable(&mut self, name: &str) -> Value {
        self.layer.unread.remove(name);
        let local = self.locals.as_ref().and_then(|locals| locals.get(name));
        local.or(self.globals.get(name)).cloned().unwrap_or_else(|| {
            let mut paths = self.starred.iter().rev().map(|module| format!("{module}.{name}"));
            let path = paths
                .find(|path| path == "marshal.loads" || Codec::of_function(path, &[]).is_some());
            Value::named(path.as_deref().unwrap_or(name))
        })
    }

    fn evaluate(&mut self, expression: &Expression) -> Result<Value> {
        self.bounded(Value::Unknown, |this| match expression {
            Expression::Literal(value) => Ok(value.clone()),
            Expression::Variable(name) => Ok(this.variable(name)),
            Expression::Lambda(function) => Ok(Value::Function(function.clone())),
            Expression::Sequence(items) => {
                // A sequence in a sequence is of no use here, and could nest without limit.
                let flat =
                    |item| if matches!(item, Value::Sequence(_)) { Value::Unknown } else { item };
                Ok(Value::Sequence(this.each(items)?.into_iter().map(flat).collect()))
            }
            Expression::Sum(terms) => {
                let sum = Value::joined(&this.each(terms)?, b"");
                this.made(sum)
            }
            Expression::Chain(base, suffixes) => this.chain(base, suffixes),
        })
    }

    fn each(&mut self, expressions: &[Expression]) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.evaluate(expression)).collect()
    }

    /// Pays for a new value. One that could not be worked out may have had any effect.
    fn made(&mut self, value: Option<Value>) -> Result<Value> {
        self.layer.does_more |= value.is_none();
        let value = value.unwrap_or(Value::Unknown);
        self.allowance.spend(value.size())?;
        Ok(value)
    }

    fn chain(&mut self, base: &Expression, mut suffixes: &[Suffix]) -> Result<Value> {
        let mut value = self.evaluate(base)?;
        while let Some(suffix) = suffixes.split_off_first() {
            self.steps += 1;
            let result = match (suffix, &value, suffixes.first()) {
                (Suffix::Attribute(name), Value::Named(owner), _) => {
                    Some(Value::named(&format!("{owner}.{name}")))
                }
                (Suffix::Attribute(name), _, Some(Suffix::Call(arguments))) => {
                    suffixes = &suffixes[1..];
                    let arguments = self.each(arguments)?;
                    self.allowance.spend(value.size())?;
                    calls::method(&value, name, &arguments)
                }
                (Suffix::Attribute(_), ..) => None,
                (Suffix::Slice(bounds), ..) => {
                    self.allowance.spend(value.size())?;
                    value.sliced(*bounds).inspect(|_| {
                        if bounds[2] == Some(-1) {
                            self.undid("reversal");
                        }
                    })
                }
                (Suffix::Call(arguments), ..) => {
                    let arguments = self.each(arguments)?;
                    match &value {
                        Value::Named(name) => self.call_known(name, &arguments)?,
                        Value::Function(function) => Some(self.call_own(function, arguments)?),
                        _ => None,
                    }
                }
            };
            value = self.made(result)?;
        }
        Ok(value)
    }

    fn undid(&mut self, encoding: &'static str) {
        self.layer.has_decoded = true;
        if !self.encodings.contains(&encoding) {
            self.encodings.push(encoding);
        }
    }

    fn call_own(&mut self, function: &Function, arguments: Vec<Value>) -> Result<Value> {
        self.steps += function.parameters.len();
        let values = arguments.into_iter().chain(std::iter::repeat(Value::Unknown));
        let outer = self.locals.replace(function.parameters.iter().cloned().zip(values).collect());
        let assigned = self.assigned.len();
        let returned = self.block(&function.body);
        self.assigned.truncate(assigned);
        self.locals = outer;
        Ok(returned?.unwrap_or(Value::Unknown))
    }

    fn call_known(&mut self, name: &str, arguments: &[Value]) -> Result<Option<Value>> {
        let Some((first, options)) = arguments.split_first() else {
            return Ok(calls::function(name, arguments));
        };
        self.allowance.spend(first.size())?;
        let codec = match (name, first) {
            ("eval", Value::Text(text))
                if let [Statement::Evaluate(expression)] = &parse::statements(text)[..] =>
            {
                return self.evaluate(expression).map(Some);
            }
            ("exec" | "eval", _) => return self.run(first).map(|()| Some(Value::Unknown)),
            ("codecs.decode", _) => Codec::of_encoding(&calls::encoding(options)),
            _ => Codec::of_function(name, options),
        };
        let Some((codec, data)) = codec.zip(first.data()) else {
            let value = calls::function(name, arguments);
            match name {
                "marshal.loads" if value.is_some() => self.undid("marshal"),
                "reversed" if value.is_some() => self.undid("reversal"),
                _ => {}
            }
            return Ok(value);
        };
        self.undid(codec.name());
        match codec.decode(data, self.allowance) {
            Err(Refusal::Damaged(cause)) => {
                self.layer.decoding_error =
                    Some(format!("its {} data is damaged: {cause}", codec.name()));
                Ok(None)
            }
            decoded => Ok(Some(Value::Bytes(decoded?.into()))),
        }
    }

    /// Follows what is given to `exec`, and keeps it unless it only unwraps another layer.
    fn run(&mut self, code: &Value) -> Result<()> {
        let (program, source) = match code {
            Value::Marshalled(data) => {
                let inner = super::inner_source(data, self.version);
                self.version = inner.as_ref().map(|(version, _)| *version).or(self.version);
                (Program::Bytecode(data.to_vec()), inner.map(|(_, source)| source))
            }
            // Ordinary programs `exec` text too, but do not hide it first.
            Value::Text(_) | Value::Compiled(_)
                if !self.layer.has_decoded && self.layer.does_more =>
            {
                return Ok(());
            }
            _ if let Some(text) = text_of(code) => {
                (Program::Source(text.to_vec()), Some(String::from_utf8_lossy(text).into_owned()))
            }
            _ => {
                let unknown = || "it is computed in a way that only running it would show".into();
                self.layer.obstacle =
                    Some(self.layer.decoding_error.take().unwrap_or_else(unknown));
                self.layer.does_more = true;
                return Ok(());
            }
        };
        self.layers_seen += 1;
        if self.layers_seen > WRAPPER_LAYERS {
            return Err(Refusal::Unsupported(format!(
                "is a wrapper of more than {WRAPPER_LAYERS} layers"
            )));
        }
        self.layer.runs_a_payload = true;
        let (place, encodings) = (self.payloads.len(), self.encodings.clone());
        let inner = Layer { depth: self.layer.depth + 1, ..Layer::default() };
        let outer = mem::replace(&mut self.layer, inner);
        self.block(&source.as_deref().map(parse::statements).unwrap_or_default())?;
        let inner = mem::replace(&mut self.layer, outer);
        if !inner.runs_a_payload || inner.does_more() {
            let payload =
                Payload { program, layers: inner.depth, encodings, obstacle: inner.obstacle };
            self.payloads.insert(place, payload);
        }
        Ok(())
    }
}

fn text_of(code: &Value) -> Option<&[u8]> {
    let data = if let Value::Compiled(source) = code { Some(&**source) } else { code.data() };
    data.filter(|data| foreign::is_text(data))
}
