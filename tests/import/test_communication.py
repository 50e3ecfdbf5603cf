"""Communication from any library, in imported traces and in recordings."""

from support.profiles import CUSTOM, NCCL, US, Process, Profiles, group, stragglers

COMMUNICATION = [
    CUSTOM,
    "_ZN4vllm26cross_device_reduce_2stageI13__nv_bfloat16Li8EEEvPNS_8RankDataE",
    "void sglang::cross_device_reduce_1stage<__half, 4>(sglang::RankData*)",
    "void quickreduce::allreduce_prototype_twoshot<quickreduce::AllReduceTwoshot<__half>>(int)",
    "void aiter::cross_device_reduce_2stage<__hip_bfloat16, 8>(aiter::RankData*)",
    "void aiter::reduce_scatter_cross_device_store<bf16, 8>(aiter::RankData*)",
    "void deep_ep::intranode::notify_dispatch<8>(int const*)",
    "void deep_ep::intranode::cached_notify_combine<8>(void**)",
    "void deep_ep::internode_ll::dispatch<true, false, 7168>(void*)",
    "_ZN7deep_ep12internode_ll7combineILb0ELi7168ELi9EEEvPv",
    "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
    "nvshmemi_proxy_rma_entrypoint(void*, void*, rma_bytesdesc, int, nvshmemi_op_t)",
    "void (anonymous namespace)::multimem_all_reduce_kernel<c10::BFloat16, 16>(c10::BFloat16*)",
    "void (anonymous namespace)::two_shot_all_reduce_kernel_inplace<float, 16, 8>(float**)",
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int, int, int, unsigned long)",
    "void tensorrt_llm::kernels::oneShotAllReduceKernel<__half, 8>(AllReduceParams)",
    "void tensorrt_llm::kernels::ar_fusion::allreduce_fusion_kernel_oneshot_lamport<1>(Params)",
    "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)",
    "void flashinfer::trtllm_mnnvl_allreduce::twoshotAllreduceKernel<8, float>(float*)",
    "void mscclpp::executionKernel<__half, mscclpp::LL16Packet>(int, __half*)",
    "allreduce7",
    "mscclKernel_Sum_half_LL(ncclDevComm*)",
    "void vllm::cross_device_reduce_scatter<__half, 8>(vllm::RankData*)",
    "void vllm::mnnvl_lamport_all_gather<__half, 8>(vllm::RankData*)",
    "void vllm::tensorrt_llm::minimax_reduce_rms_kernel_lamport<__half, 4, true>(Params)",
    "void (anonymous namespace)::all_reduce_one_shot_push_kernel<__half, 8u, true>(Data)",
    "void aiter::qknorm_allreduce_fusion_kernel_2stage<bf16, 8>(aiter::RankData*)",
    "void aiter::allreduce_fusion_kernel_1stage<bf16, 8>(aiter::RankData*)",
    "void tensorrt_llm::kernels::lowPrecisionTwoShotAllReduceKernel<__half, char, 4>(Params)",
    "void tensorrt_llm::kernels::moe_comm::moeA2ALamportDispatchKernel<8>(DispatchParams)",
    "void userbuffers_fp16_sum_inplace_gpu_rw<8>(int)",
    "void nvshmemi_reduce_kernel<int, (rdxn_ops)4>(int)",
    "nvshmemi_signal_wait_until_on_stream_kernel(unsigned long volatile*, int, unsigned long)",
    "c10d::nvshmem_extension::allToAllV(void*, void*, long*, unsigned long, int)",
    "void c10d::nvshmem_extension::tile_reduce_kernel<float>(float*)",
    "c10d::nccl_extension::lsa_put_kernel(void**, int)",
    "(anonymous namespace)::store_publish_fp8_kernel(PushLayout, int const*)",
    "void mori::moe::EpDispatchIntraNodeKernel<hip_bfloat16>(EpDispatchCombineArgs)",
]
COMPUTE = [
    "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float>>(ReduceOp<float>)",
    "void at::native::_scatter_gather_elementwise_kernel<128, 4>(int)",
    "void cub::DeviceReduceSingleTileKernel<AllReduceLike>(float*)",
    "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*)",
    "void vllm::moe::moe_align_block_size_kernel<int>(int const*)",
    "void flashinfer::MergeStatesKernel<8>(float*)",
    "void cutlass::device_kernel<flash::FlashAttnFwdCombine<128>>(Params)",
    "triton_poi_fused_all_reduce_add_mul_0",
    "triton_red_fused_all_gather_into_tensor_1",
    "small_reduce_kernel",
    "void blockAllReduceKernel<float>(float*)",
    "warp_all_reduce_sum",
    "void aiter::scatter_reduce_mxfp4_kernel<8>(float*)",
    "void aiter::local_device_load_rmsnorm<bf16, 256>(aiter::RankSignals)",
    "void aiter::groupnorm_kernel_dispatch_up<float>(float*)",
    "_gemm_splitk_reduce_kernel",
    "_combined_routing",
    "tensorrt_llm::kernels::moe_comm::moeA2APrepareDispatchKernel(int*, int*, int)",
    "tensorrt_llm::kernels::moe_comm::moeA2ASanitizeExpertIdsKernel(int*)",
    "flashinfer::trtllm_alltoall::computeSendRecvIndicesKernel(MoeEpWorldInfo)",
    "void flashinfer::trtllm_allreduce::rms_pre_post_norm_kernel<__half>(AllReduceParams)",
    "void nvshmemi_init_array_kernel<long>(long*, int, long)",
    "dispatch",
]


class Communication(Profiles):
    def communication_us(self, *inputs):
        return self.report(*inputs)["ranks"][0]["gpu"]["communication_ns"] / US

    def test_each_librarys_names(self):
        process = Process()
        for index, name in enumerate(COMMUNICATION + COMPUTE):
            process.launch(name, 100 + 100 * index, 50)
        for report in (self.read(process), self.report(self.record(process))):
            found = [row["name"] for row in report["spans"] if row.get("type") == "collective"]
            self.assertCountEqual(found, COMMUNICATION)
            gpu = report["ranks"][0]["gpu"]
            self.assertEqual(gpu["communication_ns"], 50 * US * len(COMMUNICATION))

    def test_stragglers_are_found_through_them(self):
        for kernel in (CUSTOM, *(name for name in COMMUNICATION if "deep_ep" in name)):
            with self.subTest(kernel):
                ranks = group(range(4), 2, kernel)
                self.assertEqual(stragglers(self.read(*ranks)), [2])
                self.assertEqual(stragglers(self.report(*map(self.record, ranks))), [2])

    def test_the_launching_operator_is_evidence(self):
        process = Process()
        for start, operator, kernels in (
            (100, "vllm::all_reduce", ["mystery"]),
            (300, "symm_mem::one_shot_all_reduce", ["at::native::copy_kernel", "riddle"]),
            (500, "c10d::allreduce_", ["scale", NCCL]),
            (700, "aten::add", ["mystery"]),
            (900, "symm_mem::fused_all_gather_matmul", ["enigma"]),
        ):
            process.host(operator, start - 10, 150)
            for index, kernel in enumerate(kernels):
                process.launch(kernel, start + 50 * index, 40)

        self.assertEqual(self.communication_us(self.write_job([process])), 3 * 40)
        self.assertEqual(self.communication_us(self.record(process)), 3 * 40)

    def test_a_graphs_kernels_take_after_those_outside_it(self):
        process = Process()
        process.host("_C_custom_ar::all_reduce", 80, 30)
        process.launch("mystery", 100, 40)
        graph = process.call("cudaGraphLaunch", 200)
        process.work("mystery", 210, 40, graph)
        process.work("gemm", 250, 100, graph)
        self.assertEqual(self.communication_us(self.write_job([process])), 80)

    def test_the_users_patterns(self):
        ranks = group(kernel="void ring_swap_kernel<4>(int)")
        for inputs in ([self.write_job(ranks)], [*map(self.record, ranks)]):
            self.assertEqual(self.communication_us(*inputs), 0)
            report = self.report("--communication", "other, RING_*_kernel", *inputs)
            self.assertEqual(report["ranks"][1]["gpu"]["communication_ns"], 2000 * US)
            self.assertEqual((report["bottleneck"], stragglers(report)), ("straggler", [1]))

        job = self.write_job(group(kernel=CUSTOM))
        self.assertEqual(self.communication_us("--communication", "-cross_device", job), 0)

    def test_a_recordings_gpus_do_not_hide_each_other(self):
        process = Process()
        process.launch("gemm", 100, 1000, gpu=3)
        process.launch(CUSTOM, 200, 800, gpu=1)
        (rank,) = self.report(self.record(process))["ranks"]
        self.assertEqual(
            [
                (gpu["device"], gpu["busy_ns"], gpu["exposed_communication_ns"])
                for gpu in rank["gpus"]
            ],
            [(1, 800 * US, 800 * US), (3, 1000 * US, 0)],
        )
