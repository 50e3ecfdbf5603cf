/* Checks the GPUs' drivers and CUPTI, through the code that a traced job would run. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/backend.h"
#include "cli/setup/checks.h"
#include "runtime/sources.h"
#include "source/cupti/cupti.h"

static const char INJECTION[] = "CUDA_INJECTION64_PATH";

struct vendor {
    gt_backend backend;
    const char *library_name;
    const char *device_file;
    const char *install_advice;
    const char *repair_advice;
};

static bool open_gpu(struct check *check, struct vendor vendor)
{
    struct backend_device device;
    if (backend_open(&device, vendor.backend, 0) == GT_OK) {
        check_set(check, CHECK_OK, NULL, "GPU 0 is %s, and takes %u lanes.", device.name,
                  device.default_lanes);
        return true;
    }

    /* A container image may have a GPU's libraries on a machine that has no such GPU. */
    const char *error = gt_last_error();
    bool loaded = !strstr(error, " is missing: ") && !strstr(error, " is too old: ");
    if (check_is_not_installed(error, vendor.library_name))
        check_set(check, CHECK_ABSENT, vendor.install_advice, "%s.so is not on the library path.",
                  vendor.library_name);
    else if (loaded && access(vendor.device_file, F_OK) != 0)
        check_set(check, CHECK_WARNING, vendor.repair_advice, "There is no %s: %s.",
                  vendor.device_file, error);
    else
        check_set(check, CHECK_FAILED, loaded ? vendor.repair_advice : vendor.install_advice, "%s.",
                  error);
    return false;
}

void probe_cuda(struct check *check)
{
    unsetenv(INJECTION); /* or the driver would load the tool that it names into this check */
    if (!open_gpu(check, (struct vendor){GT_BACKEND_CUDA, "libcuda", "/dev/nvidiactl",
                                         "To trace NVIDIA GPUs, install a current driver. In a "
                                         "container, pass the GPUs in (--gpus all).",
                                         "See that nvidia-smi works, and that CUDA_VISIBLE_DEVICES "
                                         "leaves a GPU."}))
        return;

    int version = cupti_driver_version();
    size_t used = strlen(check->detail);
    if (version)
        snprintf(check->detail + used, sizeof check->detail - used,
                 " The driver is for CUDA %d.%d.", version / 1000, version % 1000 / 10);
}

void probe_hip(struct check *check)
{
    open_gpu(check, (struct vendor){GT_BACKEND_HIP, "libamdhip64", "/dev/kfd",
                                    "To trace AMD GPUs, install a current ROCm, and put its lib "
                                    "folder on LD_LIBRARY_PATH.",
                                    "See that rocminfo works, that you are in the render group, "
                                    "and that HIP_VISIBLE_DEVICES leaves a GPU."});
}

void probe_cupti(struct check *check)
{
    static const char install_advice[] =
        "To trace CUDA's calls, kernels and copies, set CUDA_HOME to a toolkit of CUDA 12 or later "
        "that is no newer than the driver, or put its CUPTI on LD_LIBRARY_PATH.";
    static const char conflict_advice[] =
        "Run the job without the other profiler, or without this source: "
        "gputap run --sources -cuda.";

    /* The driver is loaded first, since its version decides which CUPTI is chosen. */
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    int driver_major = cupti_driver_version() / 1000;
    const char *tool = getenv(INJECTION);

    gt_status status = cupti_load();
    int toolkit = cupti_version >= 130000 ? (int)(cupti_version / 10000) : 12;
    if (cupti_version == CUPTI_11_8 && driver_major == 11)
        toolkit = 11; /* CUDA 11.8, 12.0 and 12.1 give the same version */
    if (status != GT_OK)
        check_set(check,
                  check_is_not_installed(gt_last_error(), "libcupti") ? CHECK_ABSENT : CHECK_FAILED,
                  install_advice, "%s.", gt_last_error());
    else if (!driver)
        check_set(check, CHECK_ABSENT, "See the check of cuda.",
                  "The CUPTI of CUDA %d is here, but no driver to try it with.", toolkit);
    else if (driver_major && toolkit > driver_major)
        check_set(check, CHECK_FAILED, install_advice,
                  "This CUPTI is of CUDA %d, and the driver only of CUDA %d.", toolkit,
                  driver_major);
    else if (sources_names_other_tool(tool))
        check_set(check, CHECK_FAILED, conflict_advice, "%s names another tool, %s.", INJECTION,
                  tool);
    else if (cupti_try() != GT_OK)
        check_set(check, CHECK_FAILED,
                  strstr(gt_last_error(), "profiler") ? conflict_advice : install_advice,
                  "CUPTI does not start: %s.", gt_last_error());
    else
        check_set(check, CHECK_OK, NULL, "The CUPTI of CUDA %d (version %u) is free.", toolkit,
                  cupti_version);
}
