//! Translates one function into Cranelift's IR: structured control becomes blocks and jumps.

use cranelift_codegen::ir::{self, BlockArg, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, types};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::FuncOrDataId;
use polygpu_ir::{Block, Compare, Diagnostic, Function, Inst, InstData, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::arithmetic;
use super::symbols::{Symbols, library_function, machine_type, signature};

const STACK_ALIGNMENT: u32 = 16;
/// Keeps frame offsets well inside 32 bits.
const MAX_FRAME_BYTES: u64 = 1 << 29;

pub fn translate(
    source: &Function,
    symbols: &Symbols,
    output: &mut dyn cranelift_module::Module,
) -> Result<ir::Function, Diagnostic> {
    let id = symbols.function(&source.name);
    let signature = output.declarations().get_function_decl(id).signature.clone();
    let mut function = ir::Function::with_name_signature(ir::UserFuncName::user(0, id.as_u32()), signature);
    let mut context = FunctionBuilderContext::new();
    let builder = FunctionBuilder::new(&mut function, &mut context);
    let (values, exits) = Default::default();
    let mut translator = Translator { source, symbols, output, builder, values, exits, frame_bytes: 0, is_cold: false };
    let entry = translator.block_defining(source.params());
    translator.builder.switch_to_block(entry);
    translator.instructions(source.body())?;
    translator.builder.seal_all_blocks();
    translator.builder.finalize(translator.output.target_config());
    Ok(function)
}

struct Translator<'a> {
    source: &'a Function,
    symbols: &'a Symbols,
    output: &'a mut dyn cranelift_module::Module,
    builder: FunctionBuilder<'a>,
    values: FxHashMap<Value, ir::Value>,
    /// Where a `break` out of each instruction goes.
    exits: FxHashMap<Inst, ir::Block>,
    frame_bytes: u64,
    /// New blocks go to the end of the code.
    is_cold: bool,
}

fn block_args(values: &[ir::Value]) -> Vec<BlockArg> {
    values.iter().map(|&value| value.into()).collect()
}

impl Translator<'_> {
    /// A new block whose parameters are these values.
    fn block_defining(&mut self, values: &[Value]) -> ir::Block {
        let block = self.builder.create_block();
        if self.is_cold {
            self.builder.set_cold_block(block);
        }
        for &value in values {
            self.values.insert(value, self.builder.append_block_param(block, machine_type(self.source.ty(value))));
        }
        block
    }

    /// A constant is made anew for each use, so that it occupies no register in between.
    fn operands(&mut self, values: &[Value]) -> Vec<ir::Value> {
        let operand = |&value: &Value| match self.source.constant(value) {
            Some(bits) => arithmetic::constant(&mut self.builder, self.source.ty(value), bits),
            None => self.values[&value],
        };
        values.iter().map(operand).collect()
    }

    /// Translates `block`. If it yields, gives the values and leaves the jump to the caller.
    fn instructions(&mut self, block: Block) -> Result<Option<Vec<ir::Value>>, Diagnostic> {
        for &inst in self.source.insts(block) {
            let data = &self.source[inst];
            let args = self.operands(&data.args);
            match data.op {
                Op::Const(_) => {}
                Op::Yield => return Ok(Some(args)),
                Op::Break(target) => _ = self.builder.ins().jump(self.exits[&target], &block_args(&args)),
                Op::Return => _ = self.builder.ins().return_(&args),
                _ if data.blocks.is_empty() => {
                    let results = self.operation(data, &args)?;
                    self.values.extend(data.results.iter().copied().zip(results));
                }
                _ => self.control(inst, &args)?,
            }
        }
        Ok(None)
    }

    fn instructions_then_jump(&mut self, block: Block, next: ir::Block) -> Result<(), Diagnostic> {
        if let Some(yielded) = self.instructions(block)? {
            self.builder.ins().jump(next, &block_args(&yielded));
        }
        Ok(())
    }

    fn control(&mut self, inst: Inst, args: &[ir::Value]) -> Result<(), Diagnostic> {
        let data = &self.source[inst];
        let exit = self.block_defining(&data.results);
        self.exits.insert(inst, exit);
        match data.op {
            Op::If => {
                let branches = [self.block_defining(&[]), self.block_defining(&[])];
                self.builder.ins().brif(args[0], branches[0], &[], branches[1], &[]);
                for (branch, &block) in branches.into_iter().zip(&data.blocks) {
                    let was_cold = self.is_cold;
                    if self.is_last_resort(block) {
                        self.is_cold = true;
                        self.builder.set_cold_block(branch);
                    }
                    self.builder.switch_to_block(branch);
                    self.instructions_then_jump(block, exit)?;
                    self.is_cold = was_cold;
                }
            }
            Op::For { compare, step } => self.for_(data.blocks[0], args, compare, step, exit)?,
            Op::Loop => {
                let head = self.block_defining(self.source.block_params(data.blocks[0]));
                self.builder.ins().jump(head, &block_args(args));
                self.builder.switch_to_block(head);
                self.instructions_then_jump(data.blocks[0], head)?;
            }
            _ => self.instructions_then_jump(data.blocks[0], exit)?,
        }
        self.builder.switch_to_block(exit);
        Ok(())
    }

    /// Whether a branch in a loop may return from the function, as that of a failed check does.
    fn is_last_resort(&self, branch: Block) -> bool {
        let source = self.source;
        source.is_in_loop(branch) && source.walk(branch).into_iter().any(|inst| source[inst].op == Op::Return)
    }

    /// The test comes before the loop and at the end of its body, so that an iteration has one branch.
    fn for_(
        &mut self,
        body: Block,
        args: &[ir::Value],
        compare: Compare,
        step: i64,
        exit: ir::Block,
    ) -> Result<(), Diagnostic> {
        let params = self.source.block_params(body);
        let head = self.block_defining(params);
        let test = |builder: &mut FunctionBuilder, counter, carried: &[ir::Value]| {
            let goes_on = arithmetic::compare(builder, compare, counter, args[1]);
            let state = block_args(&[&[counter], carried].concat());
            builder.ins().brif(goes_on, head, &state, exit, &state);
        };
        test(&mut self.builder, args[0], &args[2..]);
        self.builder.switch_to_block(head);
        let carried = self.instructions(body)?.expect("nothing leaves a `for`");
        let step = arithmetic::constant(&mut self.builder, self.source.ty(params[0]), step);
        let next = self.builder.ins().iadd(self.values[&params[0]], step);
        test(&mut self.builder, next, &carried);
        Ok(())
    }

    fn operation(&mut self, data: &InstData, args: &[ir::Value]) -> Result<Vec<ir::Value>, Diagnostic> {
        let (source, builder) = (self.source, &mut self.builder);
        let (arg_type, result_type) = (|position: usize| source.ty(data.args[position]), || source.ty(data.results[0]));
        let result = match data.op {
            Op::Binary(op) => arithmetic::binary(builder, op, args[0], args[1]),
            Op::Overflows(op) => arithmetic::overflows(builder, op, args[0], args[1]),
            Op::Unary(op) => arithmetic::unary(builder, op, args[0]),
            Op::Compare(op) => arithmetic::compare(builder, op, args[0], args[1]),
            Op::Cast(op) => arithmetic::cast(builder, op, args[0], arg_type(0), result_type()),
            Op::Fma => builder.ins().fma(args[0], args[1], args[2]),
            Op::Select => builder.ins().select(args[0], args[1], args[2]),
            Op::Index => {
                let index = if arg_type(1) == Type::I64 { args[1] } else { builder.ins().sextend(types::I64, args[1]) };
                let offset = builder.ins().imul(index, args[2]);
                builder.ins().iadd(args[0], offset)
            }
            Op::Field(offset) => builder.ins().iadd_imm_s(args[0], offset),
            Op::Load => builder.ins().load(machine_type(result_type()), MemFlagsData::trusted(), args[0], 0),
            Op::Store => {
                builder.ins().store(MemFlagsData::trusted(), args[1], args[0], 0);
                return Ok(Vec::new());
            }
            Op::Alloca { bytes, align } => self.alloca(bytes, align).ok_or_else(|| {
                Diagnostic::new(data.loc, format!("the function needs more than {MAX_FRAME_BYTES} bytes of stack"))
            })?,
            Op::Address(ref name) => self.address(name),
            Op::Call(ref name) => return Ok(self.call(name, args)),
            Op::Math(_) => return Ok(self.call(&library_function(source, data).expect("libm has it"), args)),
            Op::CallIndirect => {
                let (params, results) = (source.types(&data.args[1..]), source.types(&data.results));
                let signature =
                    builder.import_signature(signature(builder.func.signature.call_conv, &params, &results));
                let call = builder.ins().call_indirect(signature, args[0], &args[1..]);
                return Ok(builder.inst_results(call).to_vec());
            }
            _ => return Err(Diagnostic::new(data.loc, "this operation exists only on a device")),
        };
        Ok(vec![result])
    }

    /// A slot with room to round its address up, where it needs more alignment than the stack has.
    fn alloca(&mut self, bytes: u32, align: u32) -> Option<ir::Value> {
        let slack = align.saturating_sub(STACK_ALIGNMENT);
        self.frame_bytes += u64::from(bytes) + u64::from(align);
        if self.frame_bytes > MAX_FRAME_BYTES {
            return None;
        }
        let shift = align.min(STACK_ALIGNMENT).ilog2() as u8;
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, bytes.max(1) + slack, shift);
        let slot = self.builder.create_sized_stack_slot(slot);
        let address = self.builder.ins().stack_addr(types::I64, slot, slack as i32);
        Some(if slack == 0 { address } else { self.builder.ins().band_imm_s(address, -i64::from(align)) })
    }

    fn address(&mut self, name: &str) -> ir::Value {
        match self.symbols.get(name) {
            FuncOrDataId::Func(id) => {
                let function = self.output.declare_func_in_func(id, self.builder.func);
                // A shared library can take the address of its own export only through the global offset table.
                self.builder.func.dfg.ext_funcs[function].colocated = false;
                self.builder.ins().func_addr(types::I64, function)
            }
            FuncOrDataId::Data(id) => {
                let data = self.output.declare_data_in_func(id, self.builder.func);
                self.builder.ins().symbol_value(types::I64, data)
            }
        }
    }

    fn call(&mut self, name: &str, args: &[ir::Value]) -> Vec<ir::Value> {
        let callee = self.output.declare_func_in_func(self.symbols.function(name), self.builder.func);
        let call = self.builder.ins().call(callee, args);
        self.builder.inst_results(call).to_vec()
    }
}
