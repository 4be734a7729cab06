# Generated from requirements.lock by the 'pins' stage, or by 'make stages'.
# Each package that a stage imports has its pin here, and a hash of the pins of all the packages that it needs.
anthropic: anthropic==2.25.0 and 16 more, 5417c1079697
beautifulsoup4: beautifulsoup4==4.15.0 and 3 more, befc05320dac
datasets: datasets==5.2.0 and 26 more, adcaf73bc496
diffusers: diffusers==0.43.0 and 73 more, 1afe53751513
filelock: filelock==4.7.0
huggingface-hub: huggingface-hub==2.8.0 and 16 more, a58377ed940a
imagecodecs: imagecodecs==2026.3.6 imagecodecs==2026.11.11 and 1 more, c1ff354a434f
jinja2: jinja2==3.1.6 and 1 more, 92bf013f9887
matplotlib: matplotlib==3.11.2 and 10 more, c357fa3e5bd5
numba: numba==0.68.1 and 2 more, d7742927cc35
numpy: numpy==2.4.6
onnxruntime: onnxruntime==1.32.0 and 4 more, e1904c08b1e8
open-clip-torch: open-clip-torch==4.3.0 and 59 more, 66c163e212bf
openai: openai==3.76.1 and 14 more, 6b477147eabe
openpyxl: openpyxl==3.1.5 and 1 more, 1a9cf82fb504
pandas: pandas==3.1.2 and 4 more, ea9d78a5fed3
peft: peft==0.22.0 and 68 more, 8bcff3a92b0b
pillow: pillow==13.0.0
pillow-heif: pillow-heif==1.9.0 and 1 more, 47818550ac85
platformdirs: platformdirs==4.16.0
pyarrow: pyarrow==27.0.0
pydantic: pydantic==2.14.4 and 4 more, 5aaf233cfdfd
pydantic-core: pydantic-core==2.50.5 and 1 more, 0e2dcd3748e3
pydicom: pydicom==3.0.2
python-sat: python-sat==1.9.dev27 and 1 more, 8cf531ec44dc
pyyaml: pyyaml==6.0.5
requests: requests==2.34.2 and 4 more, 42d7dfe0b745
ruamel-yaml: ruamel-yaml==0.19.1
ruamel-yaml-clib: ruamel-yaml-clib==0.2.15
safetensors: safetensors==0.8.0
scipy: scipy==1.17.1 and 1 more, c1ff354a434f
tifffile: tifffile==2026.3.3 tifffile==2026.12.12 and 1 more, c1ff354a434f
timm: timm==1.0.32 and 50 more, a344f955b5f3
torch: torch==2.14.1 and 31 more, 56f4935857dc
torchvision: torchvision==0.29.1 and 34 more, 917698837284
tqdm: tqdm==4.70.2 and 1 more, 479fd5d38a55
transformers: transformers==5.27.1 and 67 more, 7786c3b18725
