//! The system's allocator, with huge pages for large buffers, as NumPy asks for its own.
//! Faulting in ordinary pages takes longer than measuring the image that they hold.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};

const HUGE_PAGE: usize = 1 << 21;

#[global_allocator]
static ALLOCATOR: HugePages = HugePages;

struct HugePages;

/// Returns `start`, having advised the kernel of the whole huge pages in a large allocation.
fn advised(start: *mut u8, size: usize) -> *mut u8 {
    if size >= 2 * HUGE_PAGE && !start.is_null() {
        let skipped = start.addr().next_multiple_of(HUGE_PAGE) - start.addr();
        let length = (size - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range lies inside the allocation, and this advice changes neither its
        // contents nor its protection. If it is refused, the pages simply stay small.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast(), length, libc::MADV_HUGEPAGE) };
    }
    start
}

// SAFETY: each method passes its arguments to `System` unchanged and returns its result, so the
// caller's guarantees and `System`'s carry over.
unsafe impl GlobalAlloc for HugePages {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: see above.
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: see above.
        unsafe { System.realloc(start, layout, size) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: see above.
        unsafe { System.dealloc(start, layout) }
    }
}
