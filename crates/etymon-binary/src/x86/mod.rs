//! x86, in 64 and in 32 bits.

mod calls;
mod fingerprint;
mod lower;
mod operands;
mod spelling;
mod tokens;
mod vector;

use std::ops::Range;

use iced_x86::{
    ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register,
};

use crate::image::Image;
use crate::ir::{self, Condition, Flow, Operand, Role, Step};
use crate::processor::Processor;

pub use fingerprint::hash;
use lower::Lowering;
pub use operands::EBX;
pub use spelling::{formatter, nuance, text};
pub use tokens::sentence;

/// Decodes a range of code from its start.
pub struct Steps<'a> {
    image: &'a Image<'a>,
    decoder: Decoder<'a>,
    /// What the last step was made from.
    pub instruction: Instruction,
    /// The bytes pushed for the coming call, and the same before the last step.
    pushed: i64,
    pushed_before: i64,
}

impl<'a> Steps<'a> {
    pub fn new(image: &'a Image, range: &Range<u64>) -> Self {
        let decoder = Decoder::with_ip(
            8 * u32::from(image.processor.word()),
            image.bytes_of(range),
            range.start,
            DecoderOptions::NONE,
        );
        Self { image, decoder, instruction: Instruction::default(), pushed: 0, pushed_before: 0 }
    }

    /// Appends what the last step does to `out`. For a computed jump, returns its target.
    pub fn lower(&self, step: &Step, out: &mut Vec<ir::Instruction>) -> Option<Operand> {
        Lowering::lower(self.image, &self.instruction, step, out)
    }
}

impl Iterator for Steps<'_> {
    type Item = Step;

    #[inline]
    fn next(&mut self) -> Option<Step> {
        if !self.decoder.can_decode() {
            return None;
        }
        self.decoder.decode_out(&mut self.instruction);
        let instruction = &self.instruction;
        let reference = reference(instruction, self.image);
        Some(Step {
            address: instruction.ip(),
            end: self.decoder.ip(),
            flow: flow(instruction, reference, self.image),
            role: role(instruction),
            reference,
        })
    }
}

fn reference(instruction: &Instruction, image: &Image) -> Option<u64> {
    if instruction.is_ip_rel_memory_operand() {
        return Some(instruction.ip_rel_memory_address());
    }
    if !image.fixed_addresses {
        return None;
    }
    let numbers = instruction.op_kinds().zip(0..).filter_map(|(kind, operand)| match kind {
        OpKind::Memory => Some(instruction.memory_displacement64()),
        OpKind::Immediate32 | OpKind::Immediate32to64 | OpKind::Immediate64 => {
            Some(instruction.immediate(operand))
        }
        _ => None,
    });
    numbers.filter(|&number| image.is_absolute_address(number)).last()
}

fn flow(instruction: &Instruction, reference: Option<u64>, image: &Image) -> Flow {
    let direct = matches!(instruction.op0_kind(), OpKind::NearBranch64 | OpKind::NearBranch32)
        .then(|| image.thunks.past(instruction.near_branch_target()));
    let linked = || {
        let absolute = image.processor == Processor::X86
            && (instruction.memory_base(), instruction.memory_index())
                == (Register::None, Register::None);
        let slot = reference.filter(|_| instruction.is_ip_rel_memory_operand() || absolute)?;
        let constant = || image.pointer_at(slot).filter(|_| image.is_constant(slot));
        image.linkage.get(&slot).copied().or_else(constant)
    };
    match (instruction.flow_control(), instruction.mnemonic()) {
        (FlowControl::Next, Mnemonic::Hlt) => Flow::Trap,
        (
            FlowControl::Next,
            Mnemonic::Insb | Mnemonic::Insd | Mnemonic::Outsb | Mnemonic::Outsd | Mnemonic::Xlatb,
        ) => Flow::Invalid,
        // Two zero bytes.
        (FlowControl::Next, Mnemonic::Add)
            if instruction.code() == iced_x86::Code::Add_rm8_r8
                && matches!(instruction.memory_base(), Register::RAX | Register::EAX)
                && instruction.op1_register() == Register::AL
                && instruction.len() == 2 =>
        {
            Flow::Invalid
        }
        (FlowControl::Call | FlowControl::IndirectCall, Mnemonic::Call) => {
            Flow::Call(direct.or_else(linked))
        }
        (FlowControl::UnconditionalBranch | FlowControl::IndirectBranch, _) => {
            direct.or_else(linked).map_or(Flow::Computed, Flow::Jump)
        }
        (FlowControl::ConditionalBranch, _) => Flow::Branch(
            image.thunks.past(instruction.near_branch_target()),
            condition(instruction),
        ),
        (FlowControl::Return, Mnemonic::Retf) | (FlowControl::Exception, Mnemonic::INVALID) => {
            Flow::Invalid
        }
        (FlowControl::Return, _) => Flow::Return,
        (FlowControl::Exception, _) | (FlowControl::Interrupt, Mnemonic::Int3) => Flow::Trap,
        _ => Flow::Next,
    }
}

fn role(instruction: &Instruction) -> Role {
    let sets_stack_pointer = matches!(instruction.op0_register(), Register::RSP | Register::ESP);
    match instruction.mnemonic() {
        Mnemonic::Nop | Mnemonic::Int3 => Role::Padding,
        Mnemonic::Endbr64 | Mnemonic::Endbr32 => Role::Landing,
        Mnemonic::Push => Role::GrowsFrame,
        Mnemonic::Pop | Mnemonic::Leave => Role::ShrinksFrame,
        // Adding -128 is shorter than subtracting 128.
        Mnemonic::Sub | Mnemonic::Add if sets_stack_pointer => {
            let negative = instruction.try_immediate(1).is_ok_and(|amount| (amount as i64) < 0);
            if (instruction.mnemonic() == Mnemonic::Sub) != negative {
                Role::GrowsFrame
            } else {
                Role::ShrinksFrame
            }
        }
        Mnemonic::Cdqe | Mnemonic::Jmp => Role::Shuffle,
        Mnemonic::Mov
        | Mnemonic::Movzx
        | Mnemonic::Movsx
        | Mnemonic::Movsxd
        | Mnemonic::Movss
        | Mnemonic::Movsd
        | Mnemonic::Movaps
        | Mnemonic::Movapd
        | Mnemonic::Movdqa
        | Mnemonic::Movq
        | Mnemonic::Movd => match instruction.memory_base() {
            Register::None | Register::RSP | Register::ESP | Register::EBP => Role::Shuffle,
            Register::RBP if (instruction.memory_displacement64() as i64) < 0 => Role::Shuffle,
            _ => Role::Work,
        },
        _ => Role::Work,
    }
}

fn condition(instruction: &Instruction) -> Condition {
    match instruction.condition_code() {
        ConditionCode::e => Condition::Equal,
        ConditionCode::ne => Condition::NotEqual,
        ConditionCode::b => Condition::Less { signed: false },
        ConditionCode::be => Condition::LessOrEqual { signed: false },
        ConditionCode::a => Condition::Greater { signed: false },
        ConditionCode::ae => Condition::GreaterOrEqual { signed: false },
        ConditionCode::l | ConditionCode::s => Condition::Less { signed: true },
        ConditionCode::le => Condition::LessOrEqual { signed: true },
        ConditionCode::g => Condition::Greater { signed: true },
        ConditionCode::ge | ConditionCode::ns => Condition::GreaterOrEqual { signed: true },
        _ => Condition::Other,
    }
}

/// The slot that the code at `address` does nothing but jump through, as a linker's stub does.
pub fn stub_slot(image: &Image, address: u64) -> Option<u64> {
    let mut steps = Steps::new(image, &(address..address.saturating_add(16)));
    let step = steps.find(|step| step.role != Role::Landing)?;
    step.reference.filter(|_| {
        steps.instruction.is_jmp_near_indirect() && steps.instruction.is_ip_rel_memory_operand()
    })
}
