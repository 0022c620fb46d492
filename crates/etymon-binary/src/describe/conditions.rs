//! Comparisons, branches and switches, in a form that ignores which way round they were written.

use super::arithmetic::narrow;
use super::facts::{Class, mix};
use super::state::State;
use super::value::{Kind, Labels, Value, label};
use super::walk::Walk;
use crate::ir::{Condition, Operator};

/// Cases of one switch that are noted as comparisons.
const NOTED_CASES: usize = 48;

#[derive(Default)]
pub struct Test {
    /// Known where a followed callee was given constants.
    pub outcome: Option<bool>,
    /// Zero for a test that says nothing.
    label: u64,
    /// Whether the condition is the opposite of the test's plain form, `==` or `<`.
    negated: bool,
    /// What is known when the plain form holds.
    equal: Option<(Value, i64)>,
}

/// A condition as `left < right + bias` or as `left == right`.
#[derive(Clone, Copy)]
struct Plain {
    ordered: bool,
    signed: bool,
    bias: i64,
    negated: bool,
}

fn plain(condition: Condition) -> Option<Plain> {
    let (ordered, signed, bias, negated) = match condition {
        Condition::Equal => (false, true, 0, false),
        Condition::NotEqual => (false, true, 0, true),
        Condition::Less { signed } => (true, signed, 0, false),
        Condition::GreaterOrEqual { signed } => (true, signed, 0, true),
        Condition::LessOrEqual { signed } => (true, signed, 1, false),
        Condition::Greater { signed } => (true, signed, 1, true),
        Condition::Other => return None,
    };
    Some(Plain { ordered, signed, bias, negated })
}

impl Walk<'_> {
    /// The states for the branch taken and not taken, of those that can happen.
    pub fn branch(
        &mut self,
        condition: Condition,
        mut state: Box<State>,
    ) -> [Option<Box<State>>; 2] {
        let test = self.test(condition, &state);
        state.bounded = state.compared[0];
        match test.outcome.filter(|_| self.facts.inlined) {
            Some(true) => return [Some(state), None],
            Some(false) => return [None, Some(state)],
            None => {}
        }
        self.facts.count(|shape| &mut shape.branches);
        let mut holds = self.spares.copy(&state);
        if test.label != 0 {
            (holds.guard, state.guard) = (mix([test.label, 1]), mix([test.label, 0]));
        }
        // An optimiser uses the register where the source has the constant, or the other way round.
        if let Some((value, number)) = test.equal {
            holds.replace(value, Value::constant(number));
        }
        if test.negated { [Some(state), Some(holds)] } else { [Some(holds), Some(state)] }
    }

    pub fn test(&mut self, condition: Condition, state: &State) -> Test {
        let [mut left, mut right] = state.compared;
        let silent = |value: &Value| [Value::CANARY, Value::TRUTH, Value::UNKNOWN].contains(value);
        let Some(mut form) = plain(condition).filter(|_| !state.compared.iter().any(silent)) else {
            return Test::default();
        };
        if let Some(outcome) = decide(form, left, right) {
            return Test { outcome: Some(outcome != form.negated), ..Test::default() };
        }
        if left.as_constant().is_some() {
            (left, right) = (right, left);
            if form.ordered {
                (form.bias, form.negated) = (1 - form.bias, !form.negated);
            }
        }
        self.facts.count(|shape| &mut shape.effects);
        let (label, equal) = match right.as_constant() {
            Some(number) => {
                let equal = (!form.ordered && left.is_computed()).then_some((left, number));
                (
                    self.against_constant(form, left, number.wrapping_add(form.bias), state.guard),
                    equal,
                )
            }
            None => (self.between_values(form, left, right), None),
        };
        Test { outcome: None, label, negated: form.negated, equal }
    }

    fn against_constant(&mut self, form: Plain, value: Value, mut limit: i64, guard: u64) -> u64 {
        let mut labels = self.labels(value);
        let node = *self.nodes.get(value);
        let mut ordered = form.ordered;
        if labels.own == label::COUNTER {
            // `i < 8` becomes `i + 1 != 8`.
            ordered = true;
        } else if value.is_computed() && value.scale == 1 {
            if ordered && !form.signed && value.offset != 0 {
                // One unsigned comparison checks both ends of a range.
                self.threshold(true, value.offset.wrapping_neg(), labels);
            }
            limit = limit.wrapping_sub(value.offset);
        }
        if ordered && !form.signed && limit == 1 {
            (ordered, limit) = (false, 0);
        }
        if let (Kind::Operation(Operator::And), Some(mask), 0) =
            (node.kind, node.parts[1].as_constant(), limit)
            && let Kind::Load { offset, .. } = self.nodes.get(node.parts[0]).kind
        {
            let byte = mask.trailing_zeros() / 8 % 8;
            labels = Labels::leaf(mix([
                offset.wrapping_add(byte as i32) as u64,
                (mask >> (8 * byte)) as u64,
            ]));
        }
        if let Kind::Parameter(number) = node.kind {
            self.facts.add(Class::Parameter, [number.into()]);
        }
        let label = self.threshold(ordered, limit, labels);
        if guard != 0 {
            self.facts.add(Class::Guarded, [guard, label]);
        }
        label
    }

    fn threshold(&mut self, ordered: bool, limit: i64, value: Labels) -> u64 {
        let limit = narrow(limit, 2);
        let own = mix([label::TEST, ordered.into(), limit as u64]);
        let labels = Labels::over(own, value);
        self.facts.constant(limit);
        self.facts.add(Class::Threshold, [own]);
        self.facts.add(Class::Test, [labels.near]);
        self.facts.add(Class::TestFar, [labels.far]);
        labels.near
    }

    fn between_values(&mut self, form: Plain, left: Value, right: Value) -> u64 {
        let (a, b) = (self.labels(left), self.labels(right));
        // A loop's guard and its exit test compare the limit in different ways.
        let loops = a.own == label::COUNTER || b.own == label::COUNTER;
        let labels =
            Labels::over(mix([label::TEST, (form.ordered || loops).into()]), Labels::both(a, b));
        if !loops {
            self.outgoing(left);
            self.outgoing(right);
        }
        self.facts.add(Class::Test, [labels.near]);
        self.facts.add(Class::TestFar, [labels.far]);
        labels.near
    }

    /// Notes a switch as the comparisons that could stand for it. Returns its distinct targets.
    pub fn switch(&mut self, cases: &[u32], state: &mut State) -> Vec<u32> {
        let mut targets = cases.to_vec();
        targets.sort_unstable();
        let default = targets
            .chunk_by(|a, b| a == b)
            .max_by_key(|same| same.len())
            .filter(|same| same.len() > 2);
        let default = default.map(|same| same[0]);
        targets.dedup();
        self.facts.count(|shape| &mut shape.branches);
        self.facts.add(Class::Switch, [cases.len() as u64]);
        state.guard = 0;

        let index = state.bounded;
        if let Some(&known) =
            index.as_constant().and_then(|index| cases.get(usize::try_from(index).ok()?))
            && self.facts.inlined
        {
            return vec![known];
        }
        if index.is_computed() && index.scale == 1 {
            let labels = self.labels(index);
            let handled = cases.iter().zip(0i64..).filter(|&(&case, _)| Some(case) != default);
            for (_, number) in handled.take(NOTED_CASES) {
                self.threshold(false, number.wrapping_sub(index.offset), labels);
            }
        }
        targets
    }
}

/// Whether the plain form holds, if both sides are known.
fn decide(form: Plain, left: Value, right: Value) -> Option<bool> {
    let is_pointer = |value: Value| value.as_stack().is_some() || value.as_address().is_some();
    if !form.ordered && is_pointer(left) && right == Value::constant(0) {
        return Some(false);
    }
    let (a, b) = (left.as_constant()?, right.as_constant()?);
    Some(match (form.ordered, form.signed) {
        (false, _) => a == b,
        (true, true) => i128::from(a) < i128::from(b) + i128::from(form.bias),
        (true, false) => u128::from(a as u64) < u128::from(b as u64) + form.bias as u128,
    })
}
