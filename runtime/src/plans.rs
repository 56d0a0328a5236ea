//! The choice among a region's plans, of which each is for one family of GPUs.

use polygpu_abi::EncodedImage;

use crate::caller::undisturbed;
use crate::device;
use crate::region::Region;

pub unsafe extern "C" fn choose_plan(image: *mut *const u8) -> i64 {
    undisturbed(|| {
        // SAFETY: the caller passes the address of its image.
        let first = unsafe { EncodedImage::at(*image) };
        let Some((number, plan)) = later_plan(first) else {
            return 0;
        };
        Region::of(first).hand_over_to(Region::of(plan));
        // SAFETY: as above.
        unsafe { *image = plan.bytes().as_ptr() };
        number as i64
    })
}

/// If so, this plan's failure means nothing: its caller goes on with that plan.
pub fn device_is_for_later_plan(encoded: EncodedImage) -> bool {
    later_plan(encoded).is_some()
}

fn later_plan(encoded: EncodedImage) -> Option<(usize, EncodedImage)> {
    // Most regions have one plan, and should not pay for asking whose device it is.
    encoded.plans().nth(1)?;
    encoded.plan_for(device::opened()?.gpu()).filter(|&(number, _)| number > 0)
}
