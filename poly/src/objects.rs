//! Owning handles for isl's objects, and the table of the isl functions that this crate calls.

use std::ffi::{CStr, c_char, c_int, c_long, c_uint, c_void};

use crate::context::context;
use crate::{Error, Result};

/// How a Rust value is passed to isl.
pub(crate) trait Argument {
    type Raw;
    /// `consumed` says whether the function takes over its objects.
    fn raw(self, consumed: bool) -> Self::Raw;
}

/// How a Rust value is made from what isl returns.
pub(crate) trait Returned {
    type Raw;
    fn from_raw(raw: Self::Raw) -> Self;
}

/// The context as an argument.
pub(crate) struct Ctx;

/// `enum isl_dim_type`.
#[derive(Clone, Copy)]
pub(crate) enum Dim {
    Param = 1,
    In = 2,
    /// Also the dimensions of a set.
    Out = 3,
    Div = 4,
}

macro_rules! arguments {
    ($($rust:ty => $raw:ty, |$value:pat_param| $convert:expr;)*) => {$(
        impl Argument for $rust {
            type Raw = $raw;
            fn raw(self, _: bool) -> $raw {
                let $value = self;
                $convert
            }
        }
    )*};
}

arguments! {
    Ctx => *mut c_void, |_| context();
    Dim => c_int, |dim| dim as c_int;
    u32 => c_uint, |number| number;
    i64 => c_long, |number| number;
    usize => *mut c_void, |tag| std::ptr::without_provenance_mut(tag);
    &CStr => *const c_char, |name| name.as_ptr();
}

macro_rules! returned {
    ($($raw:ty => $rust:ty, |$value:ident| $convert:expr;)*) => {$(
        impl Returned for $rust {
            type Raw = $raw;
            fn from_raw($value: $raw) -> $rust {
                $convert
            }
        }
    )*};
}

returned! {
    c_int => Result<bool>, |truth| if truth < 0 { Err(Error) } else { Ok(truth != 0) };
    c_int => Result<u32>, |size| u32::try_from(size).map_err(|_| Error);
    c_long => i64, |number| number;
    *mut c_void => usize, |tag| tag.addr();
}

macro_rules! objects {
    ($($(#[$doc:meta])* $visibility:vis $name:ident: $free:ident, $copy:ident;)*) => {$(
        $(#[$doc])*
        $visibility struct $name(*mut c_void);

        unsafe extern "C" {
            fn $free(object: *mut c_void) -> *mut c_void;
            fn $copy(object: *mut c_void) -> *mut c_void;
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the handle owns one reference, or is null.
                unsafe { $free(self.0) };
            }
        }

        impl Returned for $name {
            type Raw = *mut c_void;
            fn from_raw(raw: *mut c_void) -> $name {
                $name(raw)
            }
        }

        impl Clone for $name {
            fn clone(&self) -> $name {
                // SAFETY: the handle is live or null.
                $name(unsafe { $copy(self.0) })
            }
        }

        impl Argument for &$name {
            type Raw = *mut c_void;
            fn raw(self, consumed: bool) -> *mut c_void {
                if consumed { std::mem::ManuallyDrop::new(self.clone()).0 } else { self.0 }
            }
        }
    )*};
}

objects! {
    /// Integer points, or with no dimensions a condition on symbols. Dimension `d` is [`Symbol::Counter`](crate::Symbol)`(d)`.
    pub Set: isl_set_free, isl_set_copy;
    /// A relation between the points of two sets.
    pub Map: isl_map_free, isl_map_copy;
    pub(crate) Id: isl_id_free, isl_id_copy;
    pub(crate) IdList: isl_id_list_free, isl_id_list_copy;
    pub(crate) Val: isl_val_free, isl_val_copy;
    pub(crate) Space: isl_space_free, isl_space_copy;
    pub(crate) LocalSpace: isl_local_space_free, isl_local_space_copy;
    pub(crate) BasicSet: isl_basic_set_free, isl_basic_set_copy;
    pub(crate) BasicSetList: isl_basic_set_list_free, isl_basic_set_list_copy;
    pub(crate) Constraint: isl_constraint_free, isl_constraint_copy;
    pub(crate) ConstraintList: isl_constraint_list_free, isl_constraint_list_copy;
    pub(crate) SetList: isl_set_list_free, isl_set_list_copy;
    pub(crate) MapList: isl_map_list_free, isl_map_list_copy;
    pub(crate) UnionSet: isl_union_set_free, isl_union_set_copy;
    pub(crate) UnionMap: isl_union_map_free, isl_union_map_copy;
    pub(crate) Aff: isl_aff_free, isl_aff_copy;
    pub(crate) PwAff: isl_pw_aff_free, isl_pw_aff_copy;
    pub(crate) PwAffList: isl_pw_aff_list_free, isl_pw_aff_list_copy;
    pub(crate) UnionPwAff: isl_union_pw_aff_free, isl_union_pw_aff_copy;
    pub(crate) MultiUnionPwAff: isl_multi_union_pw_aff_free, isl_multi_union_pw_aff_copy;
    pub(crate) Schedule: isl_schedule_free, isl_schedule_copy;
    pub(crate) ScheduleNode: isl_schedule_node_free, isl_schedule_node_copy;
    pub(crate) ScheduleConstraints: isl_schedule_constraints_free, isl_schedule_constraints_copy;
    pub(crate) AccessInfo: isl_union_access_info_free, isl_union_access_info_copy;
    pub(crate) UnionFlow: isl_union_flow_free, isl_union_flow_copy;
    pub(crate) AstBuild: isl_ast_build_free, isl_ast_build_copy;
    pub(crate) AstNode: isl_ast_node_free, isl_ast_node_copy;
    pub(crate) AstNodeList: isl_ast_node_list_free, isl_ast_node_list_copy;
    pub(crate) AstExpr: isl_ast_expr_free, isl_ast_expr_copy;
}

/// Binds isl functions. `takes` and `keeps` are isl's `__isl_take` and `__isl_keep`, for all of a function's objects;
/// `makes` is a function without a receiver that takes its objects.
macro_rules! bind {
    ($($object:ident { $($(#[$doc:meta])* $visibility:vis fn $name:ident $args:tt -> $result:ty = $mode:ident $symbol:ident;)* })*) => {
        $(impl $object { $($crate::objects::bind!(@$mode $(#[$doc])* $visibility $object $name $args -> $result = $symbol);)* })*
    };
    (@takes $($rest:tt)*) => { $crate::objects::bind!(@method true $($rest)*); };
    (@keeps $($rest:tt)*) => { $crate::objects::bind!(@method false $($rest)*); };
    (@method $consumed:literal $(#[$doc:meta])* $visibility:vis $object:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $symbol:ident) => {
        $(#[$doc])*
        $visibility fn $name(&self, $($arg: $ty),*) -> $result {
            $crate::objects::bind!(@call $consumed $symbol(self: &$object $(, $arg: $ty)*) -> $result)
        }
    };
    (@makes $(#[$doc:meta])* $visibility:vis $object:ident $name:ident($($arg:ident: $ty:ty),*) -> $result:ty = $symbol:ident) => {
        $(#[$doc])*
        $visibility fn $name($($arg: $ty),*) -> $result {
            $crate::objects::bind!(@call true $symbol($($arg: $ty),*) -> $result)
        }
    };
    (@call $consumed:literal $symbol:ident($($arg:ident: $ty:ty),*) -> $result:ty) => {{
        use $crate::objects::{Argument, Returned};
        unsafe extern "C" {
            fn $symbol($(_: <$ty as Argument>::Raw),*) -> <$result as Returned>::Raw;
        }
        // SAFETY: the table states the function's signature and ownership, and isl accepts null objects.
        <$result as Returned>::from_raw(unsafe { $symbol($($arg.raw($consumed)),*) })
    }};
}
pub(crate) use bind;

bind! {
    Set {
        pub fn intersect(other: &Set) -> Set = takes isl_set_intersect;
        pub fn union(other: &Set) -> Set = takes isl_set_union;
        pub fn subtract(other: &Set) -> Set = takes isl_set_subtract;
        /// The same points in as few convex pieces as isl finds.
        pub fn coalesce() -> Set = takes isl_set_coalesce;
        /// A simpler set that is the same within `context`.
        pub fn gist(context: &Set) -> Set = takes isl_set_gist;
        /// The same, where `context` is a condition on symbols.
        pub fn gist_for(context: &Set) -> Set = takes isl_set_gist_params;
        /// The points for those values of the symbols that meet `condition`.
        pub fn when(condition: &Set) -> Set = takes isl_set_intersect_params;
        /// The condition on the symbols under which there are points.
        pub fn params() -> Set = takes isl_set_params;
        pub fn is_empty() -> Result<bool> = keeps isl_set_is_empty;
        pub fn is_subset(other: &Set) -> Result<bool> = keeps isl_set_is_subset;
        /// Whether the set is convex and dense, and bounds each dimension apart from the others.
        pub fn is_box() -> Result<bool> = keeps isl_set_is_box;
        /// Whether there is at most one point for each value of the symbols.
        pub fn is_singleton() -> Result<bool> = keeps isl_set_is_singleton;
        pub(crate) fn has_divisions() -> Result<bool> = keeps isl_set_involves_locals;
        pub fn piece_count() -> Result<u32> = keeps isl_set_n_basic_set;
        pub(crate) fn universe_of(space: &Space) -> Set = makes isl_set_universe;
        pub(crate) fn empty_of(space: &Space) -> Set = makes isl_set_empty;
        pub(crate) fn space() -> Space = keeps isl_set_get_space;
        pub(crate) fn size(dim: Dim) -> Result<u32> = keeps isl_set_dim;
        pub(crate) fn add_dims(dim: Dim, count: u32) -> Set = takes isl_set_add_dims;
        pub(crate) fn with_tuple(id: &Id) -> Set = takes isl_set_set_tuple_id;
        pub(crate) fn tuple() -> Id = keeps isl_set_get_tuple_id;
        pub(crate) fn project_out_param(id: &Id) -> Set = takes isl_set_project_out_param_id;
        pub(crate) fn explicit_divisions() -> Set = takes isl_set_compute_divs;
        pub(crate) fn simple_hull() -> BasicSet = takes isl_set_plain_unshifted_simple_hull;
        /// The same points, with every equality that they meet made explicit.
        pub fn with_equalities() -> Set = takes isl_set_detect_equalities;
        pub(crate) fn project_out(dim: Dim, first: u32, count: u32) -> Set = takes isl_set_project_out;
        pub(crate) fn flatten() -> Set = takes isl_set_flatten;
        pub(crate) fn make_disjoint() -> Set = takes isl_set_make_disjoint;
        pub(crate) fn without_params() -> Set = takes isl_set_project_out_all_params;
        /// A set that holds this one, and needs no division to describe.
        pub fn without_divisions() -> Set = takes isl_set_remove_divs;
        pub(crate) fn greatest(dimension: u32) -> Val = takes isl_set_dim_max_val;
        pub(crate) fn basic_sets() -> BasicSetList = keeps isl_set_get_basic_set_list;
        pub(crate) fn min(dimension: u32) -> PwAff = takes isl_set_dim_min;
        pub(crate) fn max(dimension: u32) -> PwAff = takes isl_set_dim_max;
    }
    Map {
        pub fn union(other: &Map) -> Map = takes isl_map_union;
        pub fn intersect(other: &Map) -> Map = takes isl_map_intersect;
        pub fn intersect_domain(set: &Set) -> Map = takes isl_map_intersect_domain;
        pub fn intersect_range(set: &Set) -> Map = takes isl_map_intersect_range;
        /// Only the lexicographically greatest target of each source.
        pub fn lexmax() -> Map = takes isl_map_lexmax;
        pub(crate) fn wrap() -> Set = takes isl_map_wrap;
        pub fn reverse() -> Map = takes isl_map_reverse;
        /// This relation followed by `next`.
        pub fn then(next: &Map) -> Map = takes isl_map_apply_range;
        pub fn coalesce() -> Map = takes isl_map_coalesce;
        pub fn domain() -> Set = takes isl_map_domain;
        pub fn range() -> Set = takes isl_map_range;
        pub fn is_empty() -> Result<bool> = keeps isl_map_is_empty;
        pub fn is_subset(other: &Map) -> Result<bool> = keeps isl_map_is_subset;
        pub(crate) fn from_all_to_all(sources: &Set, targets: &Set) -> Map = makes isl_map_from_domain_and_range;
        pub(crate) fn deltas() -> Set = takes isl_map_deltas;
        pub(crate) fn from_domain(set: &Set) -> Map = makes isl_map_from_domain;
        pub(crate) fn from_function(function: &PwAff) -> Map = makes isl_map_from_pw_aff;
        /// The relation to this one's target followed by the other's.
        pub fn append_range(other: &Map) -> Map = takes isl_map_flat_range_product;
        pub(crate) fn size(dim: Dim) -> Result<u32> = keeps isl_map_dim;
        pub(crate) fn project_out(dim: Dim, first: u32, count: u32) -> Map = takes isl_map_project_out;
        pub(crate) fn with_tuple(dim: Dim, id: &Id) -> Map = takes isl_map_set_tuple_id;
        pub(crate) fn tuple(dim: Dim) -> Id = keeps isl_map_get_tuple_id;
    }
    Id {
        pub(crate) fn new(context: Ctx, name: &CStr, tag: usize) -> Id = makes isl_id_alloc;
        pub(crate) fn tag() -> usize = keeps isl_id_get_user;
    }
    Val {
        pub(crate) fn new(context: Ctx, value: i64) -> Val = makes isl_val_int_from_si;
        pub(crate) fn is_integer() -> Result<bool> = keeps isl_val_is_int;
        pub(crate) fn numerator() -> i64 = keeps isl_val_get_num_si;
        pub(crate) fn equals(other: &Val) -> Result<bool> = keeps isl_val_eq;
    }
    Space {
        pub(crate) fn for_params(context: Ctx, params: u32) -> Space = makes isl_space_params_alloc;
        pub(crate) fn for_set(context: Ctx, params: u32, dimensions: u32) -> Space = makes isl_space_set_alloc;
        pub(crate) fn id(dim: Dim, position: u32) -> Id = keeps isl_space_get_dim_id;
        pub(crate) fn local() -> LocalSpace = takes isl_local_space_from_space;
    }
    UnionSet {
        pub(crate) fn of(set: &Set) -> UnionSet = makes isl_union_set_from_set;
        pub(crate) fn empty(context: Ctx) -> UnionSet = makes isl_union_set_empty_ctx;
        pub(crate) fn add(set: &Set) -> UnionSet = takes isl_union_set_add_set;
        pub(crate) fn sets() -> SetList = keeps isl_union_set_get_set_list;
    }
    UnionMap {
        pub(crate) fn empty(context: Ctx) -> UnionMap = makes isl_union_map_empty_ctx;
        pub(crate) fn add(map: &Map) -> UnionMap = takes isl_union_map_add_map;
        pub(crate) fn maps() -> MapList = keeps isl_union_map_get_map_list;
    }
}

/// Gives a list type the method `items`.
macro_rules! lists {
    ($($list:ident of $item:ident: $size:ident, $get:ident;)*) => {$(
        bind! {
            $list {
                fn size() -> Result<u32> = keeps $size;
                fn get(position: u32) -> $item = keeps $get;
            }
        }

        impl $list {
            pub(crate) fn items(&self) -> Result<Vec<$item>> {
                Ok((0..self.size()?).map(|position| self.get(position)).collect())
            }
        }
    )*};
}

lists! {
    BasicSetList of BasicSet: isl_basic_set_list_size, isl_basic_set_list_get_at;
    ConstraintList of Constraint: isl_constraint_list_size, isl_constraint_list_get_at;
    SetList of Set: isl_set_list_size, isl_set_list_get_at;
    MapList of Map: isl_map_list_size, isl_map_list_get_at;
    PwAffList of PwAff: isl_pw_aff_list_size, isl_pw_aff_list_get_at;
    AstNodeList of AstNode: isl_ast_node_list_size, isl_ast_node_list_get_at;
}

impl Val {
    pub(crate) fn to_i64(&self) -> Result<i64> {
        let value = self.numerator();
        if value != i64::MIN && self.equals(&Val::new(Ctx, value))? { Ok(value) } else { Err(Error) }
    }
}

impl UnionMap {
    pub(crate) fn of<'a>(maps: impl IntoIterator<Item = &'a Map>) -> UnionMap {
        maps.into_iter().fold(UnionMap::empty(Ctx), |all, map| all.add(map))
    }
}

impl PwAff {
    /// The convex or non-convex parts of the domain, each with the function there.
    pub(crate) fn pieces(&self) -> Result<Vec<(Set, Aff)>> {
        type Visit = extern "C" fn(*mut c_void, *mut c_void, *mut c_void) -> c_int;
        unsafe extern "C" {
            fn isl_pw_aff_foreach_piece(function: *mut c_void, visit: Visit, user: *mut c_void) -> c_int;
        }
        extern "C" fn collect(set: *mut c_void, aff: *mut c_void, pieces: *mut c_void) -> c_int {
            // SAFETY: `pieces` is the vector below, and isl hands over both objects.
            unsafe { &mut *pieces.cast::<Vec<(Set, Aff)>>() }.push((Set(set), Aff(aff)));
            0
        }
        let mut pieces: Vec<(Set, Aff)> = Vec::new();
        // SAFETY: the callback runs only during this call.
        let status = unsafe { isl_pw_aff_foreach_piece(self.0, collect, (&raw mut pieces).cast()) };
        if status < 0 { Err(Error) } else { Ok(pieces) }
    }
}
