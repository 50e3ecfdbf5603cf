/* Reads AMD's GPUs from sysfs. The files are named in the kernel's Documentation/gpu/amdgpu. */
#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "system/file.h"
#include "system/machine.h"

static int64_t scaled(const char *folder, const char *name, int64_t divisor)
{
    int64_t number = system_file_number(folder, name, NULL);
    return number < 0 ? -1 : number / divisor;
}

static void read_sensors(struct gt_gpu_state *gpu, const char *device)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/hwmon", device);
    DIR *entries = opendir(folder);
    if (!entries)
        return;

    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (entry->d_name[0] == '.')
            continue;
        snprintf(folder, sizeof folder, "%s/hwmon/%s", device, entry->d_name);
        gpu->clock_mhz = scaled(folder, "freq1_input", 1000000);
        gpu->memory_clock_mhz = scaled(folder, "freq2_input", 1000000);

        /* Some GPUs have no sensor at the chip's edge, only at the junction. */
        gpu->temperature_celsius = scaled(folder, "temp1_input", 1000);
        if (gpu->temperature_celsius < 0)
            gpu->temperature_celsius = scaled(folder, "temp2_input", 1000);
    }
    closedir(entries);
}

static void read_amd(struct gt_gpu_state *gpu, const char *driver, const char *address)
{
    char device[PATH_MAX];
    snprintf(device, sizeof device, "%s/%s", driver, address);
    snprintf(gpu->id, sizeof gpu->id, "%s", address);

    struct buffer space = {0};
    const char *name = system_file_text(&space, device, "product_name");
    snprintf(gpu->name, sizeof gpu->name, "%.*s", (int)strcspn(name, "\n"), name);
    buffer_free(&space);

    int64_t percent = system_file_number(device, "gpu_busy_percent", NULL);
    gpu->used_share = percent < 0 ? -1 : (double)percent / 100;
    gpu->memory_used_bytes = system_file_number(device, "mem_info_vram_used", NULL);
    gpu->memory_total_bytes = system_file_number(device, "mem_info_vram_total", NULL);
    gpu->ecc_corrected = system_file_number(device, "ras/umc_err_count", "ce:");
    gpu->ecc_uncorrected = system_file_number(device, "ras/umc_err_count", "ue:");
    read_sensors(gpu, device);
}

static bool is_wanted(const struct gpu_addresses *wanted, const char *address)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (!strcasecmp(wanted->addresses[i], address))
            return true;
    return wanted->count == 0 && strchr(address, ':');
}

void gpus_measure_amd(struct gt_state *state, const struct gpu_addresses *wanted, const char *root)
{
    char driver[PATH_MAX];
    snprintf(driver, sizeof driver, "%s/sys/bus/pci/drivers/amdgpu", root);
    struct dirent **entries;
    int count = scandir(driver, &entries, NULL, alphasort);
    if (count < 0)
        return;

    for (int i = 0; i < count; i++) {
        struct gt_gpu_state *gpu = is_wanted(wanted, entries[i]->d_name) ? gpus_add(state) : NULL;
        if (gpu)
            read_amd(gpu, driver, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
}
