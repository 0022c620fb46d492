//! A program as the models and the matcher see it: functions, their features and their links.

/// The functions of one binary, in address order. Links refer to places in `functions`.
#[derive(Debug, Clone, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    /// The names that `Function::imports` refers to.
    pub imports: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Function {
    pub address: u64,
    /// Bytes, without any cold part.
    pub size: u32,
    /// The file's own names for it, the most public first.
    pub names: Vec<String>,
    /// Of the instructions with addresses masked, so it is equal wherever the code is linked.
    pub hash: u64,
    /// No two have one hash.
    pub features: Vec<Feature>,
    pub shape: Shape,
    /// In the order of their first use.
    pub links: Vec<Link>,
    pub imports: Vec<u32>,
}

/// One fact about what a function does, such as "stores a constant in the field at 0x18".
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Feature {
    pub hash: u32,
    /// The kind of fact, below `Feature::CLASSES`.
    pub class: u8,
    /// How often the function's own code shows it.
    pub own: u8,
    /// How often the small callees that were followed show it.
    pub inlined: u8,
}

impl Feature {
    pub const CLASSES: usize = 64;
}

/// Counts that tell how large a function is and how it was compiled.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Shape {
    pub instructions: u32,
    /// Loads, stores, arithmetic, tests and calls that remain once copies are forwarded.
    pub effects: u32,
    pub stack_accesses: u32,
    pub calls: u32,
    pub branches: u32,
    pub loops: u32,
    pub vector_operations: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Link {
    pub target: u32,
    pub kind: LinkKind,
    pub count: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum LinkKind {
    Call,
    /// A call whose callee's features are already among the caller's.
    FollowedCall,
    /// Takes the address of the target, directly or through a table.
    Address,
    /// The target is the next function in a table of pointers.
    NextInTable,
}

impl LinkKind {
    pub fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::FollowedCall)
    }
}

impl Program {
    /// Frees the features, which are most of its memory and are needed only to embed it.
    pub fn drop_features(&mut self) {
        self.functions.iter_mut().for_each(|function| function.features = Vec::new());
    }

    /// The function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let place = self.functions.partition_point(|f| f.address <= address).checked_sub(1)?;
        let function = &self.functions[place];
        (address - function.address < u64::from(function.size.max(1))).then_some(place)
    }
}
