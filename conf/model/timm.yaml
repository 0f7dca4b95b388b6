_target_: bench.Backbone
name: resnet18.a1_in1k  # a timm model on the Hugging Face hub, or a folder
train: head  # or lora, all
size: null  # the side of the model's input in pixels; else its own
rank: 8  # of the adapters, under lora
