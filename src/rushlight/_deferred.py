# Written by tools/index_deferred.py: run `make stubs`, and do not edit.
"""The names that are loaded on first use, by the module that defines them."""

FUNCTIONS: dict[str, str] = {
    "_cuda.determinism": (
        "are_deterministic_algorithms_enabled get_deterministic_debug_mode "
        "is_deterministic_algorithms_warn_only_enabled set_deterministic_debug_mode "
        "use_deterministic_algorithms "
    ),
    "_cuda.runtime": (
        "OutOfMemoryError "
    ),
    "_dispatch.default_device": (
        "get_default_device set_default_device "
    ),
    "_ops.arranging.diagonals": (
        "diag_embed diagflat "
    ),
    "_ops.arranging.grids": (
        "cartesian_prod combinations meshgrid tril_indices triu_indices "
    ),
    "_ops.arranging.joining": (
        "atleast_1d atleast_2d atleast_3d block_diag column_stack dstack hstack row_stack vstack "
    ),
    "_ops.arranging.reorienting": (
        "fliplr flipud ravel rot90 swapaxes "
    ),
    "_ops.arranging.view_copies": (
        "alias_copy as_strided_copy as_strided_scatter detach_copy diagonal_copy diagonal_scatter expand_copy "
        "fill narrow_copy permute_copy select_copy select_scatter slice_copy slice_scatter split_copy "
        "split_with_sizes_copy squeeze_copy t_copy transpose_copy unbind_copy unfold_copy unsqueeze_copy "
        "view_copy "
    ),
    "_ops.creation.rare_factories": (
        "asarray empty_permuted from_file logspace scalar_tensor "
    ),
    "_ops.indexing.coordinates": (
        "argwhere nonzero_static take_along_dim unravel_index "
    ),
    "_ops.linalg.cholesky": (
        "cholesky cholesky_inverse cholesky_solve "
    ),
    "_ops.linalg.determinants": (
        "det logdet slogdet "
    ),
    "_ops.linalg.distances": (
        "cdist "
    ),
    "_ops.linalg.inverses": (
        "inverse "
    ),
    "_ops.linalg.least_squares": (
        "pinverse "
    ),
    "_ops.linalg.low_rank": (
        "pca_lowrank svd_lowrank "
    ),
    "_ops.linalg.lu": (
        "lu lu_solve lu_unpack "
    ),
    "_ops.linalg.norms": (
        "nuclear_norm "
    ),
    "_ops.linalg.powers": (
        "matrix_exp matrix_power "
    ),
    "_ops.linalg.products": (
        "chain_matmul cross vander "
    ),
    "_ops.linalg.qr": (
        "geqrf orgqr ormqr qr "
    ),
    "_ops.linalg.svd": (
        "svd "
    ),
    "_ops.linalg.triangular": (
        "triangular_solve "
    ),
    "_ops.members.installing": (
        "install_as_torch "
    ),
    "_ops.members.queries": (
        "get_device is_inference is_nonzero is_same_size is_signed typename "
    ),
    "_ops.members.settings": (
        "get_num_interop_threads set_default_tensor_type set_flush_denormal set_num_interop_threads "
    ),
    "_ops.nn.activations": (
        "hardshrink prelu "
    ),
    "_ops.nn.convolution": (
        "conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d convolution "
    ),
    "_ops.nn.distances": (
        "pairwise_distance pdist "
    ),
    "_ops.nn.grids": (
        "grid_sampler grid_sampler_2d grid_sampler_3d "
    ),
    "_ops.nn.layer_norms": (
        "cosine_similarity rms_norm "
    ),
    "_ops.nn.linear": (
        "bilinear "
    ),
    "_ops.nn.pooling": (
        "adaptive_avg_pool1d avg_pool1d max_pool1d max_pool2d max_pool3d "
    ),
    "_ops.nn.shuffles": (
        "channel_shuffle native_channel_shuffle pixel_shuffle pixel_unshuffle "
    ),
    "_ops.nn.top_level": (
        "adaptive_max_pool1d alpha_dropout batch_norm celu celu_ constant_pad_nd dropout_ embedding "
        "feature_alpha_dropout feature_dropout group_norm instance_norm layer_norm max_pool1d_with_indices "
        "native_batch_norm native_group_norm native_layer_norm rrelu rrelu_ selu selu_ threshold threshold_ "
    ),
    "_ops.nn.top_level_losses": (
        "binary_cross_entropy_with_logits cosine_embedding_loss ctc_loss hinge_embedding_loss kl_div "
        "margin_ranking_loss poisson_nll_loss triplet_margin_loss "
    ),
    "_ops.order.counting": (
        "bincount unique unique_consecutive "
    ),
    "_ops.order.histograms": (
        "histc histogram histogramdd "
    ),
    "_ops.order.quantiles": (
        "kthvalue median mode nanmedian nanquantile quantile "
    ),
    "_ops.order.searching": (
        "bucketize isin searchsorted "
    ),
    "_ops.order.sorting": (
        "argsort msort sort topk "
    ),
    "_ops.pointwise.complex_parts": (
        "angle complex conj_physical conj_physical_ imag isreal polar real sgn view_as_complex view_as_real "
    ),
    "_ops.pointwise.exponentials": (
        "exp2 exp2_ float_power hypot ldexp ldexp_ logaddexp logaddexp2 logit logit_ xlogy xlogy_ "
    ),
    "_ops.pointwise.float_parts": (
        "copysign frexp isneginf isposinf nextafter signbit "
    ),
    "_ops.pointwise.in_place_functions": (
        "abs_ addmv_ as_strided_ ceil_ clamp_ clamp_max_ clamp_min_ clip_ cos_ erf_ exp_ expm1_ fill_ fix_ "
        "floor_ frac_ log10_ log1p_ log2_ log_ neg_ negative_ reciprocal_ round_ rsqrt_ sigmoid_ sin_ sqrt_ "
        "square_ tanh_ trunc_ "
    ),
    "_ops.pointwise.lists": (
        "_foreach_abs _foreach_abs_ _foreach_acos _foreach_acos_ _foreach_add _foreach_add_ _foreach_addcdiv "
        "_foreach_addcdiv_ _foreach_addcmul _foreach_addcmul_ _foreach_asin _foreach_asin_ _foreach_atan "
        "_foreach_atan_ _foreach_ceil _foreach_ceil_ _foreach_clamp_max _foreach_clamp_max_ "
        "_foreach_clamp_min _foreach_clamp_min_ _foreach_clone _foreach_copy_ _foreach_cos _foreach_cos_ "
        "_foreach_cosh _foreach_cosh_ _foreach_div _foreach_div_ _foreach_erf _foreach_erf_ _foreach_erfc "
        "_foreach_erfc_ _foreach_exp _foreach_exp_ _foreach_expm1 _foreach_expm1_ _foreach_floor "
        "_foreach_floor_ _foreach_frac _foreach_frac_ _foreach_lerp _foreach_lerp_ _foreach_lgamma "
        "_foreach_lgamma_ _foreach_log _foreach_log10 _foreach_log10_ _foreach_log1p _foreach_log1p_ "
        "_foreach_log2 _foreach_log2_ _foreach_log_ _foreach_max _foreach_maximum _foreach_maximum_ "
        "_foreach_minimum _foreach_minimum_ _foreach_mul _foreach_mul_ _foreach_neg _foreach_neg_ "
        "_foreach_norm _foreach_pow _foreach_pow_ _foreach_powsum _foreach_reciprocal _foreach_reciprocal_ "
        "_foreach_round _foreach_round_ _foreach_rsqrt _foreach_rsqrt_ _foreach_sigmoid _foreach_sigmoid_ "
        "_foreach_sign _foreach_sign_ _foreach_sin _foreach_sin_ _foreach_sinh _foreach_sinh_ _foreach_sqrt "
        "_foreach_sqrt_ _foreach_sub _foreach_sub_ _foreach_tan _foreach_tan_ _foreach_tanh _foreach_tanh_ "
        "_foreach_trunc _foreach_trunc_ _foreach_zero_ "
    ),
    "_ops.pointwise.rare_arithmetic": (
        "fmax fmin gcd gcd_ heaviside lcm lcm_ rsub "
    ),
    "_ops.pointwise.trigonometry": (
        "acos acos_ acosh acosh_ arccos arccos_ arccosh arccosh_ arcsin arcsin_ arcsinh arcsinh_ arctan "
        "arctan2 arctan_ arctanh arctanh_ asin asin_ asinh asinh_ atan atan2 atan_ atanh atanh_ cosh cosh_ "
        "deg2rad deg2rad_ rad2deg rad2deg_ sinc sinc_ sinh sinh_ tan tan_ "
    ),
    "_ops.random.rejection": (
        "binomial poisson "
    ),
    "_ops.random.sampling": (
        "multinomial "
    ),
    "_ops.reductions.calculus": (
        "cumulative_trapezoid diff gradient trapezoid trapz "
    ),
    "_ops.reductions.covariance": (
        "corrcoef cov "
    ),
    "_ops.reductions.rare_reductions": (
        "aminmax dist hash_tensor nanmean nansum renorm trace "
    ),
    "_ops.reductions.scans": (
        "cummax cummin cumprod logcumsumexp "
    ),
    "_ops.segments.consecutive": (
        "segment_reduce "
    ),
    "_ops.signal.short_time": (
        "istft stft "
    ),
    "_ops.signal.windows": (
        "bartlett_window blackman_window hamming_window hann_window kaiser_window "
    ),
    "_ops.sparse.older": (
        "dsmm spmm "
    ),
    "_ops.special.bessel": (
        "i0 i0_ "
    ),
    "_ops.special.error_functions": (
        "erfc erfc_ erfinv "
    ),
    "_ops.special.gamma": (
        "digamma lgamma mvlgamma polygamma "
    ),
    "_ops.special.incomplete_gamma": (
        "igamma igammac "
    ),
    "_ops.views.conjugates": (
        "_neg_view adjoint conj is_conj is_neg resolve_conj resolve_neg "
    ),
    "_ops.views.splitting": (
        "dsplit hsplit tensor_split unsafe_chunk unsafe_split unsafe_split_with_sizes vsplit "
    ),
    "amp.autocast_mode": (
        "autocast autocast_decrement_nesting autocast_increment_nesting clear_autocast_cache "
        "get_autocast_cpu_dtype get_autocast_dtype get_autocast_gpu_dtype is_autocast_cache_enabled "
        "is_autocast_cpu_enabled is_autocast_enabled set_autocast_cache_enabled set_autocast_dtype "
        "set_autocast_enabled "
    ),
    "amp.grad_scaler": (
        "GradScaler "
    ),
    "autograd.anomaly_mode": (
        "is_anomaly_check_nan_enabled is_anomaly_enabled set_anomaly_enabled "
    ),
    "backends": (
        "get_float32_matmul_precision set_float32_matmul_precision "
    ),
    "func._batching": (
        "vmap "
    ),
    "serialization": (
        "load save "
    ),
    "storage": (
        "BFloat16Storage BoolStorage ByteStorage CharStorage ComplexDoubleStorage ComplexFloatStorage "
        "DoubleStorage FloatStorage HalfStorage IntStorage LongStorage ShortStorage Storage TypedStorage "
        "is_storage "
    ),
}

METHODS: dict[str, str] = {
    "_cuda.exchange": (
        "__cuda_array_interface__ "
    ),
    "_cuda.methods": (
        "cuda is_pinned pin_memory record_stream "
    ),
    "_ops.arranging.diagonals": (
        "diag_embed diagflat fill_diagonal_ "
    ),
    "_ops.arranging.reorienting": (
        "fliplr flipud ravel rot90 swapaxes swapaxes_ swapdims_ "
    ),
    "_ops.arranging.view_copies": (
        "as_strided_scatter diagonal_scatter narrow_copy select_scatter slice_scatter "
    ),
    "_ops.indexing.coordinates": (
        "argwhere nonzero_static take_along_dim "
    ),
    "_ops.linalg.cholesky": (
        "cholesky cholesky_inverse cholesky_solve "
    ),
    "_ops.linalg.determinants": (
        "det logdet slogdet "
    ),
    "_ops.linalg.inverses": (
        "inverse "
    ),
    "_ops.linalg.least_squares": (
        "pinverse "
    ),
    "_ops.linalg.lu": (
        "lu lu_solve "
    ),
    "_ops.linalg.powers": (
        "matrix_exp matrix_power "
    ),
    "_ops.linalg.products": (
        "cross "
    ),
    "_ops.linalg.qr": (
        "geqrf orgqr ormqr qr "
    ),
    "_ops.linalg.svd": (
        "svd "
    ),
    "_ops.linalg.triangular": (
        "triangular_solve "
    ),
    "_ops.members.callbacks": (
        "apply_ map2_ map_ "
    ),
    "_ops.members.members": (
        "__reversed__ _make_subclass is_mkldnn is_mps is_mtia is_nested is_quantized is_shared is_xla is_xpu "
        "new share_memory_ "
    ),
    "_ops.members.queries": (
        "dim_order get_device is_inference is_nonzero is_same_size is_set_to is_signed "
    ),
    "_ops.nn.activations": (
        "hardshrink prelu "
    ),
    "_ops.order.counting": (
        "bincount unique unique_consecutive "
    ),
    "_ops.order.histograms": (
        "histc histogram "
    ),
    "_ops.order.quantiles": (
        "kthvalue median mode nanmedian nanquantile quantile "
    ),
    "_ops.order.sorting": (
        "argsort msort sort topk "
    ),
    "_ops.pointwise.complex_parts": (
        "angle chalf conj_physical conj_physical_ imag isreal real sgn sgn_ "
    ),
    "_ops.pointwise.exponentials": (
        "exp2 exp2_ float_power float_power_ hypot hypot_ ldexp ldexp_ logaddexp logaddexp2 logit logit_ "
        "xlogy xlogy_ "
    ),
    "_ops.pointwise.float_parts": (
        "copysign copysign_ frexp isneginf isposinf nextafter nextafter_ signbit "
    ),
    "_ops.pointwise.rare_arithmetic": (
        "fmax fmin gcd gcd_ heaviside heaviside_ lcm lcm_ "
    ),
    "_ops.pointwise.trigonometry": (
        "acos acos_ acosh acosh_ arccos arccos_ arccosh arccosh_ arcsin arcsin_ arcsinh arcsinh_ arctan "
        "arctan2 arctan2_ arctan_ arctanh arctanh_ asin asin_ asinh asinh_ atan atan2 atan2_ atan_ atanh "
        "atanh_ cosh cosh_ deg2rad deg2rad_ rad2deg rad2deg_ sinc sinc_ sinh sinh_ tan tan_ "
    ),
    "_ops.random.sampling": (
        "cauchy_ exponential_ geometric_ log_normal_ multinomial "
    ),
    "_ops.reductions.calculus": (
        "diff "
    ),
    "_ops.reductions.covariance": (
        "corrcoef cov "
    ),
    "_ops.reductions.rare_reductions": (
        "aminmax dist hash_tensor nanmean nansum renorm renorm_ trace "
    ),
    "_ops.reductions.scans": (
        "cummax cummin cumprod cumprod_ logcumsumexp "
    ),
    "_ops.signal.short_time": (
        "istft stft "
    ),
    "_ops.special.bessel": (
        "i0 i0_ "
    ),
    "_ops.special.error_functions": (
        "erfc erfc_ erfinv erfinv_ "
    ),
    "_ops.special.gamma": (
        "digamma digamma_ lgamma lgamma_ mvlgamma mvlgamma_ polygamma polygamma_ "
    ),
    "_ops.special.incomplete_gamma": (
        "igamma igamma_ igammac igammac_ "
    ),
    "_ops.views.conjugates": (
        "H _neg_view adjoint conj is_conj is_neg mH resolve_conj resolve_neg "
    ),
    "_ops.views.splitting": (
        "dsplit hsplit tensor_split unsafe_chunk unsafe_split unsafe_split_with_sizes vsplit "
    ),
    "storage": (
        "storage "
    ),
}

SUBMODULES = (
    "accelerator amp autograd backends cuda distributed distributions ext fft func linalg masked "
    "multiprocessing nn optim overrides profiler random return_types segment serialization signal sparse "
    "special storage testing utils version "
)
