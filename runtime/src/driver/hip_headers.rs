//! Compares what the runtime assumes about HIP with an installed `hip_runtime_api.h`: that of `ROCM_PATH`, else the
//! system's. The C++ compiler does the comparing.

use std::ffi::c_void;
use std::fmt::Write;
use std::mem::offset_of;
use std::process::Command;
use std::{env, fs};

use super::hip::KernelNode;
use super::{Api, Common, Driver, hip};
use crate::failure::Failure;

/// The size of a parameter, and of what it points to if the runtime cares.
type Sizes = (usize, Option<usize>);
pub type Signature = (&'static str, Vec<Sizes>);

pub trait Parameter {
    const SIZES: Sizes;
}

macro_rules! parameters {
    ($($value:ty),*; $($target:ty),*) => {
        $(impl Parameter for $value {
            const SIZES: Sizes = (size_of::<$value>(), None);
        })*
        $(impl Parameter for *mut $target {
            const SIZES: Sizes = (size_of::<usize>(), Some(size_of::<$target>()));
        })*
    };
}

parameters!(
    u8, i32, u32, u64, usize, *mut c_void, *const c_void, *const std::ffi::c_char, *const polygpu_sim::driver::Memcpy2D,
    *const *mut c_void, *const polygpu_sim::driver::KernelNode, *const hip::KernelNode;
    std::ffi::c_char, i32, f32, u64, usize, *mut c_void, *const std::ffi::c_char
);

const PRELUDE: &str = "#define __HIP_PLATFORM_AMD__
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>
#include <cstddef>
#include <tuple>
template <class... P> std::tuple<P...> parameters_of(hipError_t (*)(P...));
#define PARAMETERS(f) decltype(parameters_of(f))
#define PARAMETER(f, i) std::tuple_element_t<i, PARAMETERS(f)>
#define FILLS(f, offset, bytes) \\
  using Filled = std::remove_pointer_t<PARAMETER(f, 0)>; \\
  static_assert(offsetof(Filled, gcnArchName) == offset && sizeof(Filled) <= bytes && alignof(Filled) <= 16); \\
  static_assert(std::is_same_v<PARAMETERS(f), std::tuple<Filled *, int>>);
static_assert(sizeof(hipError_t) == 4 && hipSuccess == 0);
static_assert(std::is_same_v<decltype(hipGetErrorName), const char *(hipError_t)>);
";

fn signature_assertions(signatures: Vec<Signature>) -> String {
    let mut text = String::new();
    for (symbol, parameters) in signatures {
        _ = writeln!(text, "static_assert(std::tuple_size_v<PARAMETERS({symbol})> == {});", parameters.len());
        for (index, (size, target)) in parameters.into_iter().enumerate() {
            let ty = format!("PARAMETER({symbol}, {index})");
            let target = target.map(|size| format!(" && sizeof(*std::declval<{ty}>()) == {size}")).unwrap_or_default();
            _ = writeln!(text, "static_assert(sizeof({ty}) == {size} && !std::is_floating_point_v<{ty}>{target});");
        }
    }
    text
}

fn constant_assertions(constants: &[(&str, i32)]) -> String {
    constants.iter().map(|(name, value)| format!("static_assert({name} == {value});\n")).collect()
}

#[test]
fn signatures_constants_and_structs_are_those_of_the_header() {
    let [x, y, z, pitch, multiprocessors] = hip::ATTRIBUTES;
    let mut source = PRELUDE.to_owned();
    source += &signature_assertions([Common::signatures(Api::Hip as usize), hip::Functions::signatures(0)].concat());
    source += &constant_assertions(&[
        ("hipDeviceAttributeMaxGridDimX", x),
        ("hipDeviceAttributeMaxGridDimY", y),
        ("hipDeviceAttributeMaxGridDimZ", z),
        ("hipDeviceAttributeMaxPitch", pitch),
        ("hipDeviceAttributeMultiprocessorCount", multiprocessors),
        ("hipMemcpyHostToDevice", hip::COPY_TO_DEVICE),
        ("hipMemcpyDeviceToHost", hip::COPY_TO_HOST),
        ("hipStreamNonBlocking", super::STREAM_NON_BLOCKING as i32),
        ("hipStreamCaptureModeRelaxed", super::CAPTURE_RELAXED),
        ("HIP_POINTER_ATTRIBUTE_BUFFER_ID", super::POINTER_BUFFER_ID),
        ("sizeof(hipKernelNodeParams)", size_of::<KernelNode>() as i32),
        ("offsetof(hipKernelNodeParams, blockDim)", offset_of!(KernelNode, block) as i32),
        ("offsetof(hipKernelNodeParams, extra)", offset_of!(KernelNode, extra) as i32),
        ("offsetof(hipKernelNodeParams, func)", offset_of!(KernelNode, function) as i32),
        ("offsetof(hipKernelNodeParams, gridDim)", offset_of!(KernelNode, grid) as i32),
        ("offsetof(hipKernelNodeParams, kernelParams)", offset_of!(KernelNode, arguments) as i32),
        ("offsetof(hipKernelNodeParams, sharedMemBytes)", offset_of!(KernelNode, dynamic_shared_bytes) as i32),
        ("HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK", super::FUNCTION_MAX_THREADS),
        ("hipHostMallocDefault", 0),
        ("hipEventDefault", 0),
        // The codes that `Failure` tells apart.
        ("hipErrorInvalidValue", 1),
        ("hipErrorOutOfMemory", 2),
        ("hipErrorNotInitialized", 3),
        ("hipErrorDeinitialized", 4),
        ("hipErrorInvalidConfiguration", 9),
        ("hipErrorInvalidPitchValue", 12),
        ("hipErrorInvalidDeviceFunction", 98),
        ("hipErrorInvalidImage", 200),
        ("hipErrorNoBinaryForGpu", 209),
        ("hipErrorECCNotCorrectable", 214),
        ("hipErrorInvalidKernelFile", 218),
        ("hipErrorSharedObjectSymbolNotFound", 302),
        ("hipErrorSharedObjectInitFailed", 303),
        ("hipErrorInvalidHandle", 400),
        ("hipErrorNotFound", 500),
        ("hipErrorIllegalAddress", 700),
        ("hipErrorLaunchOutOfResources", 701),
        ("hipErrorLaunchTimeOut", 702),
        ("hipErrorContextIsDestroyed", 709),
        ("hipErrorAssert", 710),
        ("hipErrorLaunchFailure", 719),
        ("hipErrorUnknown", 999),
    ]);
    let limits = signature_assertions(super::Limits::signatures(Api::Hip as usize))
        + &constant_assertions(&[("hipLimitStackSize", super::LIMIT_STACK_SIZE)]);
    let [new, old] = [hip::PROPERTIES_SINCE_6, hip::PROPERTIES_BEFORE_6]
        .map(|it| format!("FILLS({}, {}, {})", it.symbol, it.name_offset, hip::PROPERTIES_BYTES));
    source += &format!(
        "#if HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR >= 507\n{limits}#endif
#if HIP_VERSION_MAJOR >= 6\n{new}\n#else\n{old}\n#endif
int main() {{
  return HIP_LAUNCH_PARAM_BUFFER_POINTER != (void *){} || HIP_LAUNCH_PARAM_BUFFER_SIZE != (void *){}
    || HIP_LAUNCH_PARAM_END != (void *){};
}}\n",
        hip::LAUNCH_BUFFER_POINTER,
        hip::LAUNCH_BUFFER_SIZE,
        hip::LAUNCH_END
    );

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("check.cpp"), source).unwrap();
    let headers = format!("-I{}/include", env::var("ROCM_PATH").unwrap_or("/opt/rocm".into()));
    let built = Command::new("g++").args(["-std=c++17", &headers, "check.cpp"]).current_dir(&folder).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    assert!(Command::new(folder.path().join("a.out")).status().unwrap().success(), "the keys of a launch differ");
}

#[test]
fn the_real_library_has_every_function_and_answers() {
    let driver = Driver::load(Api::Hip).unwrap();
    assert_eq!(driver.failure("f", 209).to_string(), "f gave hipErrorNoBinaryForGpu (209)");
    match driver.devices() {
        Ok(devices) => {
            devices.iter().for_each(|&it| assert!(driver.model(it).unwrap().gpu().to_string().starts_with("gfx")))
        }
        // Versions differ in which of the two they report without a GPU.
        Err(failure) => assert!(matches!(failure, Failure::Driver { code: 100 | 101, .. }), "{failure}"),
    }
}
