// What a user of Arm Compute Library's NEConvolutionLayer does: a 3x3 convolution with a bias and
// a ReLU, on NHWC memory of the caller's, with weights that are packed once.

#include <acl.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <vector>

namespace {

constexpr int height = 12, width = 10, channels = 8, filters = 16, kernel = 3, pad = 1;

using Floats = std::vector<float>;

template <typename T> using Handle = std::unique_ptr<T, acl_status (*)(T *)>;

void check(acl_status status) {
    if (status != ACL_OK) throw std::runtime_error(acl_last_message());
}

// In place of configure() and prepare(). The weights and the bias may be freed afterwards.
Handle<acl_session> configure(const acl_context *context, const Floats &weights,
                              const Floats &bias) {
    const int64_t pads[] = {pad, pad, pad, pad};
    const acl_attribute attributes[] = {
        {"pads", ACL_ATTRIBUTE_INTS, pads, 4},
        {"activation", ACL_ATTRIBUTE_STRING, "Relu", 0},
    };
    const acl_operand operands[] = {
        {ACL_OPERAND_INPUT, {nullptr, ACL_F32, 4, {1, height, width, channels}, nullptr}},
        {ACL_OPERAND_CONSTANT,
         {weights.data(), ACL_F32, 4, {filters, kernel, kernel, channels}, nullptr}},
        {ACL_OPERAND_CONSTANT, {bias.data(), ACL_F32, 1, {filters}, nullptr}},
    };
    acl_operator conv = {};
    conv.struct_size = sizeof conv;
    conv.name = "FusedConv";
    conv.domain = "com.microsoft";
    conv.attributes = attributes;
    conv.attribute_count = 2;
    conv.operands = operands;
    conv.operand_count = 3;
    conv.channels_last = 1;

    acl_model *model;
    check(acl_model_from_operator(context, &conv, &model));
    const Handle<acl_model> owner(model, acl_model_free);
    acl_session *session;
    check(acl_session_create(model, nullptr, &session));
    return Handle<acl_session>(session, acl_session_free);
}

// In place of import_memory() and run().
void run(acl_session *conv, const Floats &src, Floats &dst) {
    const acl_view input = {src.data(), ACL_F32, 4, {1, height, width, channels}, nullptr};
    const acl_view_mut output = {dst.data(), ACL_F32, 4, {1, height, width, filters}, nullptr};
    check(acl_session_run_into(conv, nullptr, &input, 1, &output, 1));
}

Floats wave(size_t count, float step) {
    Floats values(count);
    for (size_t i = 0; i < count; i++) values[i] = std::sin(step * static_cast<float>(i));
    return values;
}

// One element of the result, from the definition.
float reference(const Floats &src, const Floats &weights, const Floats &bias, int at) {
    const int filter = at % filters, x = at / filters % width, y = at / filters / width;
    float sum = bias[filter];
    for (int tap = 0; tap < kernel * kernel; tap++) {
        const int row = y + tap / kernel - pad, column = x + tap % kernel - pad;
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        for (int channel = 0; channel < channels; channel++) {
            sum += src[(row * width + column) * channels + channel] *
                   weights[(filter * kernel * kernel + tap) * channels + channel];
        }
    }
    return std::max(sum, 0.0f);
}

} // namespace

int main() try {
    acl_context_options options = {};
    options.struct_size = sizeof options;
    options.threads = 2;
    acl_context *context;
    check(acl_context_create(&options, &context));
    const Handle<acl_context> owner(context, acl_context_free);

    const Floats weights = wave(filters * kernel * kernel * channels, 0.7f);
    const Floats bias = wave(filters, 2);
    const Handle<acl_session> conv = configure(context, weights, bias);

    Floats dst(height * width * filters);
    for (const float step : {0.3f, 1.1f}) {
        const Floats src = wave(height * width * channels, step);
        run(conv.get(), src, dst);
        for (int at = 0; at < height * width * filters; at++) {
            const bool is_close = std::fabs(dst[at] - reference(src, weights, bias, at)) < 1e-3f;
            if (!is_close) throw std::runtime_error("the result differs from the definition");
        }
    }
    std::puts("Both frames match the definition.");
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
