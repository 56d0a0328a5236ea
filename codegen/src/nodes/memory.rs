//! A kernel's arguments, and where its arrays are.

use polygpu_ir::{Binary, Builder, Cast, Compare, Flags, Inst, Space, Type, Value};
use polygpu_poly::{Expr, Linear, Symbol};
use polygpu_schedule::Kernel;
use polygpu_scop::{Access, Scop, Storage};
use rustc_hash::FxHashMap;

use super::index::Indices;
use super::reduction::Redirects;
use super::windows::{Watch, WindowPart};

/// What the host passes for one parameter of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A parameter of the model, a host loop's counter, or the first coordinate of a launch.
    Symbol(Symbol),
    Invariant(Value),
    Origin {
        array: usize,
        of_mask: bool,
    },
    Pitch {
        array: usize,
        dimension: usize,
        of_mask: bool,
    },
    Window {
        array: usize,
        part: WindowPart,
    },
}

/// What one of a thread's points has to itself.
#[derive(Default)]
pub struct Point {
    /// From the thread's first point, along each axis.
    pub offsets: Vec<i64>,
    /// The address of each private array and accumulator.
    pub slots: FxHashMap<usize, Value>,
}

pub struct Memory<'a> {
    pub scop: &'a Scop,
    pub kernel: &'a Kernel,
    /// One for each parameter after the status pointer.
    pub arguments: Vec<Argument>,
    /// For each access that a tile serves, at the point that is being built.
    pub staged: FxHashMap<(usize, Inst), Staged>,
    /// The box that each access of a team goes to, if it is in shared memory.
    pub resident: FxHashMap<(usize, Inst), ResidentBox>,
    pub redirects: Redirects,
    /// If the kernel has indirect accesses.
    pub watch: Option<Watch>,
}

#[derive(Clone, Copy)]
pub enum Staged {
    Address(Value),
    /// It has been loaded, perhaps with its neighbours.
    Value(Value),
}

#[derive(Clone)]
pub struct ResidentBox {
    pub address: Value,
    /// The subscripts of the element at `address`.
    pub origin: Vec<Expr>,
    pub pitches: Vec<u32>,
    pub element_bytes: u32,
}

impl ResidentBox {
    pub fn element(&self, builder: &mut Builder, indices: &mut Indices, subscripts: &[Expr]) -> Value {
        let mut pointer = self.address;
        for ((subscript, first), pitch) in subscripts.iter().zip(&self.origin).zip(&self.pitches) {
            let stride = builder.int(Type::I64, (pitch * self.element_bytes).into());
            pointer = advance(builder, indices, pointer, &(subscript.clone() - first.clone()), stride);
        }
        pointer
    }
}

impl Point {
    /// An expression of the coordinates, at this point.
    pub fn shift(&self, kernel: &Kernel, expr: &Expr) -> Expr {
        expr.substitute(&|symbol| {
            let axis = (0..self.offsets.len()).find(|&axis| kernel.symbols.coordinate(axis) == symbol)?;
            Some(Expr::Symbol(symbol) + Expr::Int(self.offsets[axis]))
        })
    }
}

/// `pointer + subscript * stride`. A constant part is added last, so that neighbouring accesses share the rest.
pub fn advance(builder: &mut Builder, indices: &mut Indices, pointer: Value, subscript: &Expr, stride: Value) -> Value {
    let (varying, constant) = match subscript.linear() {
        Some(linear) => (Linear { constant: 0, ..linear.clone() }.expr(), linear.constant),
        None => (subscript.clone(), 0),
    };
    let mut pointer = pointer;
    if varying != Expr::Int(0) {
        let index = indices.value(builder, &varying);
        pointer = builder.index(pointer, index, stride);
    }
    match builder.function.constant(stride) {
        _ if constant == 0 => pointer,
        Some(bytes) => builder.field(pointer, constant.wrapping_mul(bytes)),
        None => {
            let index = builder.int(Type::I64, constant);
            builder.index(pointer, index, stride)
        }
    }
}

impl Memory<'_> {
    /// The kernel's parameter for `argument`, which is added on first use.
    pub fn argument(&mut self, builder: &mut Builder, argument: Argument, ty: Type) -> Value {
        let function = &mut *builder.function;
        if let Some(position) = self.arguments.iter().position(|known| *known == argument) {
            return function.params()[position + 1];
        }
        self.arguments.push(argument);
        let parameter = function.add_param(function.body(), ty);
        let name = match argument {
            Argument::Origin { array, .. } => {
                function.noalias.push(parameter);
                Some(self.scop.arrays[array].name.as_str().into())
            }
            Argument::Pitch { array, .. } => Some(format!("{}_pitch", self.scop.arrays[array].name).into()),
            Argument::Window { array, .. } => Some(format!("{}_window", self.scop.arrays[array].name).into()),
            Argument::Invariant(value) => self.scop.function.names.get(&value).cloned(),
            Argument::Symbol(symbol) => Some(self.scop.describe(&Expr::Symbol(symbol), None).into()),
        };
        function.names.extend(name.map(|name| (parameter, name)));
        parameter
    }

    /// The address of an element in device memory, or of its flag in the array's mask.
    pub fn global(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        array: usize,
        subscripts: &[Expr],
        of_mask: bool,
    ) -> Value {
        let mut pointer = self.argument(builder, Argument::Origin { array, of_mask }, Type::Ptr(Space::Global));
        for (dimension, subscript) in subscripts.iter().enumerate().filter(|(_, subscript)| **subscript != Expr::Int(0))
        {
            let stride = self.pitch(builder, array, dimension, of_mask);
            pointer = advance(builder, indices, pointer, subscript, stride);
        }
        pointer
    }

    /// Notes in an array's mask that a `ty` has been written.
    pub fn flag_written(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        array: usize,
        subscripts: &[Expr],
        ty: Type,
    ) {
        let flags = self.global(builder, indices, array, subscripts, true);
        self.flag_at(builder, flags, array, ty);
    }

    /// The same, given the address of the first flag.
    pub fn flag_at(&self, builder: &mut Builder, flags: Value, array: usize, ty: Type) {
        let one = builder.int(Type::I8, 1);
        for unit in 0..self.scop.arrays[array].units(ty) {
            let flag = builder.field(flags, unit.into());
            builder.store(flag, one);
        }
    }

    /// The bytes between subscripts of a dimension in device memory.
    pub fn pitch(&mut self, builder: &mut Builder, array: usize, dimension: usize, of_mask: bool) -> Value {
        if dimension + 1 < self.scop.arrays[array].rank() {
            self.argument(builder, Argument::Pitch { array, dimension, of_mask }, Type::I64)
        } else {
            builder.int(Type::I64, if of_mask { 1 } else { self.scop.arrays[array].unit.into() })
        }
    }

    /// Whether an element's address is a multiple of `bytes`, and stays one along these dimensions.
    pub fn is_aligned(
        &mut self,
        builder: &mut Builder,
        address: Value,
        array: usize,
        dimensions: &[usize],
        bytes: u32,
    ) -> Value {
        let mut bits = builder.cast(Cast::Bits, address, Type::I64);
        for &dimension in dimensions {
            let pitch = self.pitch(builder, array, dimension, false);
            bits = builder.binary(Binary::Or, bits, pitch);
        }
        let low = builder.resize(bits, Type::I32, false);
        let excess = builder.binary_int(Binary::And, low, i64::from(bytes) - 1);
        builder.compare_int(Compare::Eq, excess, 0)
    }

    /// Loads from device memory, through the read-only path if the kernel never writes the array.
    pub fn load_global(
        &mut self,
        builder: &mut Builder,
        indices: &mut Indices,
        array: usize,
        subscripts: &[Expr],
        ty: Type,
    ) -> Value {
        let address = self.global(builder, indices, array, subscripts, false);
        self.load_at(builder, address, array, ty)
    }

    pub fn load_at(&self, builder: &mut Builder, address: Value, array: usize, ty: Type) -> Value {
        let value = builder.load(ty, address);
        if self.is_written(array) { value } else { builder.flagged(value, Flags::INVARIANT) }
    }

    /// Whether this kernel writes an array.
    pub fn is_written(&self, array: usize) -> bool {
        let mut accesses = self.scop.accesses_to(array);
        accesses.any(|(statement, access)| access.is_write && self.kernel.statements.contains(&statement))
            || self.kernel.reduction.as_ref().is_some_and(|reduction| reduction.reduces_into(array))
    }

    /// The address of an access that stays on the chip.
    pub fn on_chip(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        point: &Point,
        statement: usize,
        access: &Access,
        subscripts: &[Expr],
    ) -> Option<Value> {
        if let Some(place) = self.resident.get(&(statement, access.inst)) {
            return Some(place.element(builder, indices, subscripts));
        }
        if let Some(&Staged::Address(address)) = self.staged.get(&(statement, access.inst)) {
            return Some(address);
        }
        if self.kernel.accumulators.iter().any(|it| it.array == access.array && !it.serves(statement, access.inst)) {
            return None;
        }
        self.private(builder, indices, point, access.array, subscripts)
    }

    /// The address of an element that the point has to itself.
    pub fn private(
        &self,
        builder: &mut Builder,
        indices: &mut Indices,
        point: &Point,
        index: usize,
        subscripts: &[Expr],
    ) -> Option<Value> {
        let (mut pointer, array) = (*point.slots.get(&index)?, &self.scop.arrays[index]);
        if let (Storage::Local { depth, .. }, true) = (array.storage, self.kernel.private.contains(&index)) {
            for (subscript, stride) in subscripts.iter().zip(&array.strides).skip(depth) {
                let &Expr::Int(bytes) = stride else { unreachable!("a local with a variable stride is not modelled") };
                let stride = builder.int(Type::I64, bytes);
                pointer = advance(builder, indices, pointer, subscript, stride);
            }
        }
        Some(pointer)
    }
}
