//! A hash of a function's instructions that linking does not change.

use iced_x86::{Code, Instruction, Mnemonic, OpKind, Register};

use crate::ir::{Flow, Role, Step};

/// Stands for a linker's choice between forms of one instruction.
const TAKES_ADDRESS: u64 = u64::MAX;
const LEAVES: u64 = u64::MAX - 1;

#[derive(Default)]
pub struct Fingerprint(u64);

impl Fingerprint {
    fn add(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x2545_f491_4f6c_dd1d) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    /// Adds an instruction of the function that lies in `range`.
    pub fn push(&mut self, instruction: &Instruction, step: &Step, range: &std::ops::Range<u64>) {
        match step.flow {
            // A linker pads a relaxed jump with one, but padding amid a function is a patch.
            _ if step.role == Role::Padding && step.end == range.end => {}
            Flow::Jump(target) | Flow::Branch(target, _) if range.contains(&target) => {
                self.add((instruction.mnemonic() as u64) << 32 | (target - range.start));
            }
            Flow::Jump(_) | Flow::Branch(..) | Flow::Call(Some(_)) => {
                self.add(LEAVES - instruction.mnemonic() as u64 * 2)
            }
            _ if may_take_address(instruction, step) => {
                let mnemonic = if instruction.mnemonic() == Mnemonic::Lea {
                    Mnemonic::Mov
                } else {
                    instruction.mnemonic()
                };
                self.add(
                    TAKES_ADDRESS
                        ^ (mnemonic as u64) << 32
                        ^ (instruction.op0_register().full_register() as u64) << 16,
                );
            }
            _ => self.push_operands(instruction, step),
        }
    }

    fn push_operands(&mut self, instruction: &Instruction, step: &Step) {
        self.add(instruction.code() as u64);
        for (kind, operand) in instruction.op_kinds().zip(0..) {
            let unless_address =
                |number: u64| if step.reference == Some(number) { 0 } else { number };
            let word = match kind {
                OpKind::Register => instruction.op_register(operand) as u64,
                OpKind::Memory => {
                    let displacement = instruction.memory_displacement64();
                    let thread_local =
                        instruction.segment_prefix() == Register::FS && displacement as i64 <= 0;
                    let displacement = if thread_local { 0 } else { unless_address(displacement) };
                    let registers =
                        (instruction.memory_base() as u64) << 8 | instruction.memory_index() as u64;
                    displacement << 20
                        | registers << 4
                        | u64::from(instruction.memory_index_scale())
                }
                _ => instruction.try_immediate(operand).map_or(0, unless_address),
            };
            self.add(word);
        }
    }

    pub fn finish(self) -> u64 {
        self.0
    }
}

/// Whether it works on a register and an address, in any of the forms that a linker chooses from:
/// through a slot, relative, or as a number.
fn may_take_address(instruction: &Instruction, step: &Step) -> bool {
    if instruction.op0_kind() != OpKind::Register || instruction.memory_index() != Register::None {
        return false;
    }
    let number = instruction.immediate32to64();
    match instruction.code() {
        _ if step.reference.is_some() => {
            matches!(instruction.memory_base(), Register::None | Register::RIP)
        }
        // Where programs are usually linked, a number cannot be told from an address.
        Code::Mov_r32_imm32 | Code::Mov_rm64_imm32 if (0x40_0000..0x100_0000).contains(&number) => {
            true
        }
        // A weak symbol that is missing, or the offset of a thread-local variable.
        Code::Mov_rm64_imm32 => (-0x100_0000..=0).contains(&number) && number % 4 == 0,
        Code::Cmp_rm64_imm32 | Code::Add_rm64_imm32 => (-0x80..=0).contains(&number),
        Code::Mov_r32_imm32 => number == 0,
        _ => false,
    }
}
