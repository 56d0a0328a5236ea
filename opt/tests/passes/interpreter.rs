//! Runs integer IR, and sees what machine code would hide: a false promise, a needless access, an endless loop.
//! It shares no code with the folder.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use polygpu_ir::{Binary, Block, Cast, Compare, Flags, Function, Inst, Module, Op, Type, Value};

/// Where the caller's array of `i32` starts. Allocas lie above it.
pub const ARRAY_ADDRESS: i64 = 0x10_0000;
const ALLOCA_ADDRESS: i64 = 0x100_0000;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub result: i64,
    pub array: Vec<i32>,
    pub stored: BTreeSet<usize>,
    pub loaded: BTreeSet<usize>,
}

/// None for the result of an operation that broke its promise not to wrap.
type Bits = Option<i64>;
type Fault = &'static str;

enum Exit {
    Yield,
    Break(Inst),
    Return,
}

/// With `is_source`, any broken promise is a fault, as in C. Otherwise only using its result is.
pub fn run(module: &Module, args: &[i64], array: &[i32], is_source: bool) -> Result<Outcome, Fault> {
    let outcome = Outcome { result: 0, array: array.to_vec(), stored: BTreeSet::new(), loaded: BTreeSet::new() };
    let fuel = if is_source { 20_000 } else { 200_000 };
    let mut machine =
        Machine { module, outcome, locals: BTreeMap::new(), next_alloca: ALLOCA_ADDRESS, fuel, is_source };
    let results = machine.call(&module.functions[0], args.iter().copied().map(Some).collect())?;
    Ok(Outcome { result: used(results[0])?, ..machine.outcome })
}

fn used(bits: Bits) -> Result<i64, Fault> {
    bits.ok_or("uses a value that wrapped")
}

struct Machine<'m> {
    module: &'m Module,
    outcome: Outcome,
    locals: BTreeMap<i64, Bits>,
    next_alloca: i64,
    fuel: u32,
    is_source: bool,
}

type Frame = SecondaryMap<Value, Bits>;

impl Machine<'_> {
    fn call(&mut self, f: &Function, args: Vec<Bits>) -> Result<Vec<Bits>, Fault> {
        Ok(self.block(f, &mut Frame::new(), f.body(), args)?.1)
    }

    fn block(
        &mut self,
        f: &Function,
        frame: &mut Frame,
        block: Block,
        params: Vec<Bits>,
    ) -> Result<(Exit, Vec<Bits>), Fault> {
        f.block_params(block).iter().zip(params).for_each(|(&param, bits)| frame[param] = bits);
        for &inst in f.insts(block) {
            self.fuel = self.fuel.checked_sub(1).ok_or("does not end")?;
            let args: Vec<Bits> = f[inst].args.iter().map(|&arg| frame[arg]).collect();
            let (exit, results) = match f[inst].op {
                Op::Yield => return Ok((Exit::Yield, args)),
                Op::Break(target) => (Exit::Break(target), args),
                Op::Return => (Exit::Return, args),
                Op::If => self.block(f, frame, f[inst].blocks[usize::from(used(args[0])? == 0)], Vec::new())?,
                Op::Scope => self.block(f, frame, f[inst].blocks[0], args)?,
                Op::Loop => self.repeat(f, frame, inst, args)?,
                Op::For { .. } => (Exit::Yield, self.count(f, frame, inst, args)?),
                _ => (Exit::Yield, self.operation(f, inst, args)?),
            };
            if matches!(exit, Exit::Return) || matches!(exit, Exit::Break(target) if target != inst) {
                return Ok((exit, results));
            }
            f[inst].results.iter().zip(results).for_each(|(&result, bits)| frame[result] = bits);
        }
        Err("a block has no terminator")
    }

    fn repeat(
        &mut self,
        f: &Function,
        frame: &mut Frame,
        inst: Inst,
        mut carried: Vec<Bits>,
    ) -> Result<(Exit, Vec<Bits>), Fault> {
        loop {
            match self.block(f, frame, f[inst].blocks[0], carried)? {
                (Exit::Yield, next) => carried = next,
                left => return Ok(left),
            }
        }
    }

    fn count(&mut self, f: &Function, frame: &mut Frame, inst: Inst, mut state: Vec<Bits>) -> Result<Vec<Bits>, Fault> {
        let Op::For { compare, step } = f[inst].op else { return Err("not a `for`") };
        let (ty, bound) = (f.ty(f[inst].args[0]), used(state.remove(1))?);
        while holds(compare, ty, used(state[0])?, bound) {
            let next = self.narrow(ty, i128::from(used(state[0])?) + i128::from(step), f[inst].flags)?;
            state = self.block(f, frame, f[inst].blocks[0], state)?.1;
            state.insert(0, next);
        }
        Ok(state)
    }

    fn narrow(&self, ty: Type, exact: i128, flags: Flags) -> Result<Bits, Fault> {
        let bits = ty.wrap(exact as i64);
        match flags.contains(Flags::NO_WRAP) && i128::from(bits) != exact {
            true if self.is_source => Err("wraps"),
            has_wrapped => Ok((!has_wrapped).then_some(bits)),
        }
    }

    fn element(&self, address: i64) -> Result<usize, Fault> {
        let element = usize::try_from(address.wrapping_sub(ARRAY_ADDRESS) / 4).ok();
        element.filter(|&element| element < self.outcome.array.len()).ok_or("leaves the array")
    }

    fn operation(&mut self, f: &Function, inst: Inst, args: Vec<Bits>) -> Result<Vec<Bits>, Fault> {
        let data = &f[inst];
        let is_local = || used(args[0]).map(|address| (ALLOCA_ADDRESS..self.next_alloca).contains(&address));
        let result = match data.op {
            Op::Call(ref name) => return self.call(self.module.function(name).ok_or("calls nothing")?, args),
            Op::Alloca { bytes, .. } => {
                let address = self.next_alloca;
                self.next_alloca += i64::from(bytes);
                Some(address)
            }
            Op::Load if is_local()? => *self.locals.get(&used(args[0])?).ok_or("reads what was never written")?,
            Op::Store if is_local()? => self.locals.insert(used(args[0])?, args[1]).flatten(),
            Op::Load => {
                let element = self.element(used(args[0])?)?;
                self.outcome.loaded.insert(element);
                Some(self.outcome.array[element].into())
            }
            Op::Store => {
                let element = self.element(used(args[0])?)?;
                self.outcome.stored.insert(element);
                self.outcome.array[element] = used(args[1])? as i32;
                None
            }
            Op::Select => args[0].and_then(|condition| args[if condition == 1 { 1 } else { 2 }]),
            // An operand that decides the result leaves the other unused: zero outer trips times an inner count.
            Op::Binary(Binary::Mul) if args.contains(&Some(0)) => Some(0),
            Op::Binary(op @ (Binary::And | Binary::Or))
                if f.ty(data.args[0]) == Type::Bool && args.contains(&Some((op == Binary::Or).into())) =>
            {
                Some((op == Binary::Or).into())
            }
            _ => match args.into_iter().collect::<Option<Vec<i64>>>() {
                Some(args) => self.narrow(f.ty(data.results[0]), exact_result(f, inst, &args)?, data.flags)?,
                None => None,
            },
        };
        Ok(vec![result])
    }
}

fn exact_result(f: &Function, inst: Inst, args: &[i64]) -> Result<i128, Fault> {
    let signed = |position: usize| i128::from(args[position]);
    let unsigned = |position: usize| i128::from(f.ty(f[inst].args[position]).unsigned(args[position]));
    Ok(match f[inst].op {
        Op::Const(bits) => bits.into(),
        Op::Cast(Cast::ZExt) => unsigned(0),
        Op::Cast(_) => signed(0),
        Op::Index => signed(0) + signed(1) * signed(2),
        Op::Field(offset) => signed(0) + i128::from(offset),
        Op::Compare(compare) => holds(compare, f.ty(f[inst].args[0]), args[0], args[1]).into(),
        Op::Binary(Binary::SDiv | Binary::UDiv | Binary::SRem | Binary::URem) if args[1] == 0 => {
            return Err("divides by zero");
        }
        Op::Binary(op) => match op {
            Binary::Add => signed(0) + signed(1),
            Binary::Sub => signed(0) - signed(1),
            Binary::Mul => signed(0) * signed(1),
            Binary::SDiv => signed(0) / signed(1),
            Binary::SRem => signed(0) % signed(1),
            Binary::UDiv => unsigned(0) / unsigned(1),
            Binary::URem => unsigned(0) % unsigned(1),
            Binary::And => signed(0) & signed(1),
            Binary::Or => signed(0) | signed(1),
            Binary::Xor => signed(0) ^ signed(1),
            Binary::Shl => signed(0) << signed(1),
            Binary::AShr => signed(0) >> signed(1),
            Binary::LShr => unsigned(0) >> signed(1),
            Binary::SMin => signed(0).min(signed(1)),
            Binary::SMax => signed(0).max(signed(1)),
            Binary::UMin => unsigned(0).min(unsigned(1)),
            Binary::UMax => unsigned(0).max(unsigned(1)),
            _ => panic!("{op:?} is not interpreted"),
        },
        ref op => panic!("{op:?} is not interpreted"),
    })
}

fn holds(compare: Compare, ty: Type, left: i64, right: i64) -> bool {
    let name = compare.name();
    let ordering = if name.starts_with('u') { ty.unsigned(left).cmp(&ty.unsigned(right)) } else { left.cmp(&right) };
    match name.trim_start_matches(['s', 'u']) {
        "eq" => ordering.is_eq(),
        "ne" => ordering.is_ne(),
        "lt" => ordering.is_lt(),
        "le" => ordering.is_le(),
        "gt" => ordering.is_gt(),
        _ => ordering.is_ge(),
    }
}
