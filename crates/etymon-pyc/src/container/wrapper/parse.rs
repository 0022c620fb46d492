//! The statements and expressions that wrappers are made of. Any other is kept as `Other`.

use std::rc::Rc;

use etymon_core::limits::python_input::WRAPPER_NESTING;

use super::tokens::{self, Line, Token, Token::*};
use super::value::Value;

pub enum Expression {
    Literal(Value),
    Variable(String),
    Sequence(Vec<Expression>),
    Sum(Vec<Expression>),
    Lambda(Rc<Function>),
    Chain(Box<Expression>, Vec<Suffix>),
}

pub enum Suffix {
    Attribute(String),
    /// Keyword arguments are taken to follow the order of the parameters.
    Call(Vec<Expression>),
    Slice([Option<i64>; 3]),
}

pub struct Function {
    pub parameters: Vec<String>,
    pub body: Vec<Statement>,
}

pub enum Statement {
    /// Each variable with the dotted name that it stands for; `*` for all that a module has.
    Import(Vec<(String, String)>),
    Assign(String, Expression),
    Evaluate(Expression),
    Return(Expression),
    Loop(String, Expression, Vec<Statement>),
    /// A body that always runs: that of `try`, or of `if __name__ == "__main__"`.
    Block(Vec<Statement>),
    /// The variables that it may change, and a body that may or may not run.
    Other(Vec<String>, Vec<Statement>),
}

pub fn statements(source: &str) -> Vec<Statement> {
    let source = source.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    block(&tokens::lines(&source), 0)
}

fn block(mut lines: &[Line], depth: usize) -> Vec<Statement> {
    let mut found = Vec::new();
    while let Some((line, after)) = lines.split_first() {
        let inside = after.iter().take_while(|inner| inner.indent > line.indent).count();
        lines = &after[inside..];
        let Some((head, tail)) = compound_head(&line.tokens) else {
            found.extend(simple_statements(&line.tokens, depth));
            lines = after;
            continue;
        };
        let mut body = simple_statements(tail, depth);
        if depth < WRAPPER_NESTING {
            body.extend(block(&after[..inside], depth + 1));
        }
        found.push(compound(head, body, depth));
    }
    found
}

/// What comes before and after the colon, if the line starts a compound statement.
fn compound_head<'t, 's>(tokens: &'t [Token<'s>]) -> Option<(&'t [Token<'s>], &'t [Token<'s>])> {
    const STARTS: [&str; 12] = [
        "if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class",
        "async",
    ];
    let starts = matches!(tokens, [Name(word), ..] if STARTS.contains(word));
    let mut brackets = 0;
    let colon = (starts || tokens.ends_with(&[Symbol(':')])).then(|| {
        tokens.iter().position(|token| {
            brackets += i32::from(matches!(token, Symbol('(' | '[' | '{')));
            brackets -= i32::from(matches!(token, Symbol(')' | ']' | '}')));
            brackets == 0 && *token == Symbol(':')
        })
    })??;
    Some((&tokens[..colon], &tokens[colon + 1..]))
}

fn compound(head: &[Token], body: Vec<Statement>, depth: usize) -> Statement {
    match head {
        [Name("try" | "finally")] => Statement::Block(body),
        [Name("if"), Name("__name__"), Symbol('='), Symbol('='), Text(_)] => Statement::Block(body),
        [Name("def"), Name(name), Symbol('('), list @ .., Symbol(')')]
            if let Some(parameters) = parameters(list) =>
        {
            let function = Rc::new(Function { parameters, body });
            Statement::Assign(name.to_string(), Expression::Lambda(function))
        }
        [Name("def" | "class"), Name(name), ..] | [Name("async"), Name("def"), Name(name), ..] => {
            Statement::Other(vec![name.to_string()], Vec::new())
        }
        [Name("for"), Name(name), Name("in"), items @ ..]
            if let Some(items) = whole(items, depth) =>
        {
            Statement::Loop(name.to_string(), items, body)
        }
        _ => Statement::Other(changed(head), body),
    }
}

fn parameters(list: &[Token]) -> Option<Vec<String>> {
    let names = list.split(|token| *token == Symbol(',')).filter(|part| !part.is_empty());
    names.map(|part| if let [Name(name)] = part { Some(name.to_string()) } else { None }).collect()
}

fn simple_statements(tokens: &[Token], depth: usize) -> Vec<Statement> {
    let parts = tokens.split(|token| *token == Symbol(';'));
    let parts = parts.filter(|part| !matches!(part, [] | [Name("pass")]));
    parts
        .map(|part| {
            simple(part, depth).unwrap_or_else(|| Statement::Other(changed(part), Vec::new()))
        })
        .collect()
}

/// The names before the last `=`, or after a word that binds them.
fn changed(tokens: &[Token]) -> Vec<String> {
    let binds = |token: &Token| matches!(token, Name("for" | "as" | "del" | "global" | "import"));
    let end = if tokens.iter().any(binds) {
        Some(tokens.len())
    } else {
        tokens.iter().position(|t| *t == Symbol('='))
    };
    let names = tokens[..end.unwrap_or(0)].iter();
    names
        .filter_map(|token| if let Name(name) = token { Some(name.to_string()) } else { None })
        .collect()
}

fn simple(tokens: &[Token], depth: usize) -> Option<Statement> {
    Some(match tokens {
        [Name("import"), list @ ..] => Statement::Import(imports("", list)?),
        [Name("from"), Name(module), Name("import"), list @ ..] => {
            Statement::Import(imports(&format!("{module}."), list)?)
        }
        [Name("return"), value @ ..] => Statement::Return(whole(value, depth)?),
        [Name(name), Symbol('='), value @ ..] => {
            Statement::Assign(name.to_string(), whole(value, depth)?)
        }
        [Name(name), Symbol('+'), Symbol('='), value @ ..] => {
            let terms = vec![Expression::Variable(name.to_string()), whole(value, depth)?];
            Statement::Assign(name.to_string(), Expression::Sum(terms))
        }
        _ => Statement::Evaluate(whole(tokens, depth)?),
    })
}

fn imports(prefix: &str, list: &[Token]) -> Option<Vec<(String, String)>> {
    let parts = list.split(|token| matches!(token, Symbol(',' | '(' | ')')));
    let pair = |part: &[Token]| match part {
        [Symbol('*')] => Some(("*".to_owned(), prefix.to_owned())),
        [Name(name)] => Some((name.to_string(), format!("{prefix}{name}"))),
        [Name(name), Name("as"), Name(alias)] => {
            Some((alias.to_string(), format!("{prefix}{name}")))
        }
        _ => None,
    };
    parts.filter(|part| !part.is_empty()).map(pair).collect()
}

fn whole(tokens: &[Token], depth: usize) -> Option<Expression> {
    let mut parser = Parser { rest: tokens, depth };
    parser.expression().filter(|_| parser.rest.is_empty())
}

struct Parser<'t, 's> {
    rest: &'t [Token<'s>],
    depth: usize,
}

impl Parser<'_, '_> {
    fn eat(&mut self, symbol: char) -> bool {
        self.rest.strip_prefix(&[Symbol(symbol)]).map(|rest| self.rest = rest).is_some()
    }

    fn expression(&mut self) -> Option<Expression> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= WRAPPER_NESTING)?;
        let mut terms = vec![self.chain()?];
        while self.eat('+') {
            terms.push(self.chain()?);
        }
        self.depth -= 1;
        if terms.len() == 1 { terms.pop() } else { Some(Expression::Sum(terms)) }
    }

    fn chain(&mut self) -> Option<Expression> {
        let (base, mut suffixes) = (self.atom()?, Vec::new());
        loop {
            if let [Symbol('.'), Name(name), rest @ ..] = self.rest {
                self.rest = rest;
                suffixes.push(Suffix::Attribute(name.to_string()));
            } else if self.eat('(') {
                suffixes.push(Suffix::Call(self.items(')')?));
            } else if self.eat('[') {
                let (start, stop) = (self.integer(), self.eat(':').then(|| self.integer())?);
                let step = self.eat(':').then(|| self.integer()).flatten();
                suffixes.push(self.eat(']').then_some(Suffix::Slice([start, stop, step]))?);
            } else if suffixes.is_empty() {
                return Some(base);
            } else {
                return Some(Expression::Chain(Box::new(base), suffixes));
            }
        }
    }

    fn integer(&mut self) -> Option<i64> {
        let (value, rest) = match self.rest {
            [Number(value), rest @ ..] => (*value, rest),
            [Symbol('-'), Number(value), rest @ ..] => (-value, rest),
            _ => return None,
        };
        self.rest = rest;
        Some(value)
    }

    fn items(&mut self, close: char) -> Option<Vec<Expression>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if let [Name(_), Symbol('='), rest @ ..] = self.rest {
                self.rest = rest;
            }
            items.push(self.expression()?);
            if !self.eat(',') {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    fn atom(&mut self) -> Option<Expression> {
        if let Some(value) = self.integer() {
            return Some(Expression::Literal(Value::Number(value)));
        }
        let literal = |token: &Token| match token {
            Text(text) => Some(Expression::Literal(Value::Text(text.clone()))),
            Bytes(bytes) => Some(Expression::Literal(Value::Bytes(bytes.clone()))),
            Opaque => Some(Expression::Literal(Value::Unknown)),
            _ => None,
        };
        let mut adjacent: Vec<_> = self.rest.iter().map_while(literal).collect();
        let first = self.rest.first()?;
        self.rest = &self.rest[adjacent.len().max(1)..];
        match first {
            _ if adjacent.len() == 1 => adjacent.pop(),
            _ if adjacent.len() > 1 => Some(Expression::Sum(adjacent)),
            Name("lambda") => {
                let colon = self.rest.iter().position(|token| *token == Symbol(':'))?;
                let parameters = parameters(&self.rest[..colon])?;
                self.rest = &self.rest[colon + 1..];
                let body = vec![Statement::Return(self.expression()?)];
                Some(Expression::Lambda(Rc::new(Function { parameters, body })))
            }
            Name(name) => Some(Expression::Variable(name.to_string())),
            Symbol('[') => self.items(']').map(Expression::Sequence),
            Symbol('{') => self.eat('}').then_some(Expression::Literal(Value::Unknown)),
            Symbol('(') => {
                let before = self.rest;
                let mut items = self.items(')')?;
                let has_comma =
                    before[..before.len() - self.rest.len() - 1].ends_with(&[Symbol(',')]);
                if items.len() == 1 && !has_comma {
                    items.pop()
                } else {
                    Some(Expression::Sequence(items))
                }
            }
            _ => None,
        }
    }
}
