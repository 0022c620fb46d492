//! Why a function has no source, and the budget that keeps its cost in proportion to its size.

use etymon_core::limits::python::{STEPS_FLOOR, STEPS_PER_BYTE};

use crate::bytecode::Opcode;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("it can reach a malformed {0:?} instruction")]
    Malformed(Opcode),
    #[error("it runs or jumps past the end of its code")]
    OutOfBounds,
    #[error("no Python source compiles to its {0}")]
    Unexpected(&'static str),
    #[error("its jumps fit no nesting of statements ({0})")]
    Unstructured(&'static str),
    #[error("it nests too deep")]
    TooDeep,
    #[error("it takes too long for its size")]
    OutOfBudget,
    #[error("the model has no translation for one of its statements")]
    Untranslated,
    /// Not final: an arm of a conditional expression ran on into code that the arms share.
    #[error("the arms of a conditional expression never meet")]
    PastJoin,
}

pub type Result<T> = std::result::Result<T, Failure>;

/// The steps left to one function.
#[derive(Clone)]
pub struct Budget(usize);

impl Budget {
    pub fn for_size(bytes: usize) -> Self {
        Self(bytes.saturating_mul(STEPS_PER_BYTE).saturating_add(STEPS_FLOOR))
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.0 = self.0.checked_sub(steps).ok_or(Failure::OutOfBudget)?;
        Ok(())
    }
}
